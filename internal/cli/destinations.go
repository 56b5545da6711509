package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/alert"
)

type destinationsCommand struct {
	List   destinationsListCommand   `cmd:"" help:"List where alerts can go."`
	Add    destinationsAddCommand    `cmd:"" help:"Add a destination."`
	Test   destinationsTestCommand   `cmd:"" help:"Send a test notice."`
	Delete destinationsDeleteCommand `cmd:"" help:"Delete a destination that nothing sends to."`
}

func fetchDestinations(ctx context.Context, s *session) ([]api.Destination, error) {
	all, err := fetch[[]api.Destination](ctx, s, "Listing", api.Get("/destinations", nil))
	if err != nil {
		return nil, err
	}
	return *all, nil
}

// destinationID finds a destination by its name, or else its id. An empty name gives 0, for none.
func destinationID(all []api.Destination, name string) (int64, error) {
	i := slices.IndexFunc(all, func(d api.Destination) bool { return d.Name == name })
	if i < 0 {
		i = slices.IndexFunc(all, func(d api.Destination) bool { return human.ID(d.ID) == name })
	}
	switch {
	case name == "":
		return 0, nil
	case i < 0:
		return 0, fmt.Errorf("there is no destination with the name or id %q", name)
	}
	return all[i].ID, nil
}

func destinationName(all []api.Destination, id int64) string {
	if i := slices.IndexFunc(all, func(d api.Destination) bool { return d.ID == id }); i >= 0 {
		return all[i].Name
	}
	return ""
}

const destinationHeader = "ID KIND DECLARED NAME PROBLEM"

func destinationRow(d api.Destination) []string {
	return []string{decimal(d.ID), string(d.Kind), strconv.FormatBool(d.Declared), d.Name, d.Problem}
}

type destinationsListCommand struct{ Connection }

func (c *destinationsListCommand) Run(ctx context.Context, console Console) error {
	return list(ctx, c.open(console), "/destinations", destinationHeader, destinationRow)
}

type destinationsAddCommand struct {
	Connection
	Name       string   `arg:""`
	Kind       string   `required:"" enum:"webhook,slack,teams,pagerduty,alertmanager,email" help:"One of ${enum}."`
	Endpoint   string   `env:"TIDEMARK_ENDPOINT" placeholder:"URL" help:"Its URL. If that is a secret, use the variable."`
	Header     []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for each request. Repeat it for more."`
	RoutingKey string   `env:"TIDEMARK_ROUTING_KEY" placeholder:"KEY" help:"For pagerduty."`
	From       string   `placeholder:"ADDRESS" help:"For email."`
	To         []string `placeholder:"ADDRESS" help:"For email."`
}

func (c *destinationsAddCommand) Run(ctx context.Context, console Console) error {
	headers, err := alert.ParseHeaders(c.Header)
	if err != nil {
		return err
	}
	s := c.open(console)
	to, err := fetch[api.Destination](ctx, s, "Adding", api.Post("/destinations", nil, api.NewDestination{
		Name: c.Name, Kind: alert.Medium(c.Kind), URL: c.Endpoint, Headers: headers, RoutingKey: c.RoutingKey, From: c.From, To: c.To,
	}))
	if err != nil {
		return err
	}
	return show(s, to, []api.Destination{*to}, destinationHeader, destinationRow)
}

// OneDestination is the argument of a command on one destination.
type OneDestination struct {
	Connection
	Destination string `arg:"" help:"Its name or id."`
}

// call sends a request to the destination's path, or to one below it.
func (c *OneDestination) call(ctx context.Context, console Console, method, below string) error {
	if c.Destination == "" {
		return errors.New("name the destination")
	}
	s := c.open(console)
	all, err := fetchDestinations(ctx, s)
	if err != nil {
		return err
	}
	id, err := destinationID(all, c.Destination)
	if err != nil {
		return err
	}
	return s.send(ctx, api.Call{Method: method, Path: "/destinations/" + human.ID(id) + below})
}

type destinationsTestCommand struct{ OneDestination }

func (c *destinationsTestCommand) Run(ctx context.Context, console Console) error {
	return c.call(ctx, console, http.MethodPost, "/test")
}

type destinationsDeleteCommand struct{ OneDestination }

func (c *destinationsDeleteCommand) Run(ctx context.Context, console Console) error {
	return c.call(ctx, console, http.MethodDelete, "")
}
