package alerts

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// AddDestination adds a destination, for all clusters, and fills in its id.
func (s Service) AddDestination(ctx context.Context, to *alert.Destination) error {
	to.Name, to.URL = strings.TrimSpace(to.Name), strings.TrimSpace(to.URL)
	if err := cmp.Or(s.caller.Actor.NeedAdmin(), usererr.InField("name", parse.CheckText("name", to.Name, 100))); err != nil {
		return err
	}
	address, err := url.Parse(to.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return usererr.InField("url", usererr.Invalid.Errorf("Give a URL that starts with https:// or http://."))
	}
	to.Name = cmp.Or(to.Name, address.Host)
	return s.cluster.Store.CreateDestination(ctx, to, &audit.Entry{
		Actor: s.caller.Actor.Name, Action: "destination.created", Subject: to.Name, Detail: "At " + address.Host + ".",
	})
}

func (s Service) destination(ctx context.Context, id int64) (alert.Destination, error) {
	if err := s.caller.Actor.NeedAdmin(); err != nil {
		return alert.Destination{}, err
	}
	all, err := s.cluster.Store.Destinations(ctx)
	if i := slices.IndexFunc(all, func(to alert.Destination) bool { return to.ID == id }); i >= 0 {
		return all[i], nil
	}
	return alert.Destination{}, cmp.Or(err, usererr.NotFound.Errorf("There is no destination %d.", id))
}

// DeleteDestination deletes a destination that no rule uses.
func (s Service) DeleteDestination(ctx context.Context, id int64) error {
	to, err := s.destination(ctx, id)
	if err != nil {
		return err
	}
	return s.cluster.Store.DeleteDestination(ctx, to, &audit.Entry{
		Actor: s.caller.Actor.Name, Action: "destination.deleted", Subject: to.Name,
	})
}

// TestDestination sends a notice at once.
func (s Service) TestDestination(ctx context.Context, id int64) error {
	to, err := s.destination(ctx, id)
	if err != nil {
		return err
	}
	notice := alert.Notice{Cluster: s.cluster.Name, Rule: "A test", Time: time.Now(), Items: []alert.Item{{
		State: "test", Text: "Sent by " + s.caller.Actor.Name + ".", URL: s.cluster.URL + "alerts",
	}}}
	problem, _ := post(ctx, store.Delivery{Notice: notice, To: to})
	if err := s.cluster.Store.RecordAttempt(ctx, store.Delivery{To: to}, problem, 0); err != nil || problem == "" {
		return err
	}
	return usererr.Unavailable.Errorf("%s", problem)
}
