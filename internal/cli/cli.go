// Package cli holds the client commands. They only call the API.
// Data goes to standard output, and messages and progress to standard error.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/files"
)

// Commands are the client commands.
type Commands struct {
	Groups       groupsCommand       `cmd:"" help:"List groups, or describe one."`
	Reset        resetCommand        `cmd:"" help:"Move offsets, with the flags of kafka-consumer-groups.sh. Previews without --execute."`
	Plans        plansCommand        `cmd:"" help:"List, show, apply, watch, cancel, finish and undo plans."`
	Snapshots    snapshotsCommand    `cmd:"" help:"Take, export, import and restore snapshots."`
	Topics       topicsCommand       `cmd:"" help:"List and describe topics, and change them on a sandbox."`
	Records      recordsCommand      `cmd:"" help:"Print, search or follow a topic's records."`
	Formats      formatsCommand      `cmd:"" help:"Choose how a topic's keys and values are decoded."`
	Share        shareCommand        `cmd:"" help:"Make a link to a lag view that works with no account."`
	Shares       sharesCommand       `cmd:"" help:"List and revoke share links."`
	Alerts       alertsCommand       `cmd:"" help:"List and silence alerts, and manage their rules."`
	Destinations destinationsCommand `cmd:"" help:"List, add, test and delete the destinations of alerts."`
	Owners       ownersCommand       `cmd:"" help:"List and set the teams that own groups."`
	Accounts     accountsCommand     `cmd:"" help:"List, add and disable accounts."`
	Tokens       tokensCommand       `cmd:"" help:"List, create and revoke your API tokens."`
	Clusters     clustersCommand     `cmd:"" help:"List clusters."`
	Audit        auditCommand        `cmd:"" help:"Show who did what, newest first, or follow it."`
}

// Console is where commands read and write.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// Connection holds the flags that every client command takes.
type Connection struct {
	URL     string `env:"TIDEMARK_URL" default:"http://127.0.0.1:8080" group:"Connection" help:"The Tidemark server."`
	Token   string `env:"TIDEMARK_TOKEN" hidden:""`
	Cluster string `env:"TIDEMARK_CLUSTER" group:"Connection" help:"The cluster's name on that server."`
	JSON    bool   `group:"Connection" help:"Print JSON, for scripts."`
}

// session is one run of a command.
type session struct {
	Console
	client api.Client
	json   bool
}

func (c *Connection) open(console Console) *session {
	address := c.URL
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	return &session{Console: console, client: api.Client{URL: address, Token: c.Token, Cluster: c.Cluster}, json: c.JSON}
}

const defaultURL = "http://127.0.0.1:8080"

// command words a command for the user to paste, which reaches the same server and cluster from any shell.
func (s *session) command(cluster, format string, args ...any) string {
	line := "tidemark " + fmt.Sprintf(format, args...)
	if name := cmp.Or(cluster, s.client.Cluster); name != "" {
		line += " --cluster " + human.ShellWord(name)
	}
	if s.client.URL != defaultURL {
		line += " --url " + human.ShellWord(s.client.URL)
	}
	return line
}

// say prints a line for the person at the terminal.
func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s.Err, Printable(fmt.Sprintf(format, args...)))
}

// progress says every few seconds that some work goes on, until the function that it returns is called.
func (s *session) progress(doing string) (done func()) {
	stop, stopped, started := make(chan struct{}), make(chan struct{}), time.Now()
	go func() {
		defer close(stopped)
		for wait := 2 * time.Second; ; wait = min(2*wait, time.Minute) {
			select {
			case <-stop:
				return
			case <-time.After(wait):
				s.say("%s… %s", doing, human.Duration(time.Since(started)))
			}
		}
	}()
	return func() { close(stop); <-stopped }
}

func fetch[T any](ctx context.Context, s *session, doing string, call api.Call) (*T, error) {
	defer s.progress(doing)()
	return api.Fetch[T](ctx, &s.client, call)
}

// send makes a call whose answer is empty.
func (s *session) send(ctx context.Context, call api.Call) error {
	body, err := s.client.Open(ctx, call)
	if err != nil {
		return err
	}
	return body.Close()
}

// input opens a file, or standard input for "-".
func (s *session) input(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(s.In), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	start := make([]byte, 4<<10)
	n, _ := file.ReadAt(start, 0) // which takes nothing from a pipe
	if info, err := file.Stat(); err == nil && info.Size() > files.SizeLimit(string(start[:n])) {
		return nil, errors.Join(files.ErrTooLarge, file.Close())
	}
	return file, nil
}

func printJSON[T any](s *session, value T) error {
	encoder := json.NewEncoder(s.Out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// query builds a query from pairs of names and values, leaving out empty values.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}

// rowsFrom asks for as many rows as one answer may hold.
func rowsFrom(skip int) url.Values {
	return query("skip", strconv.Itoa(skip), "limit", strconv.Itoa(api.MaxLimit))
}

// restOf fetches the pages that follow some rows, until there are total of them.
func restOf[T any](rows []T, total int, page func(url.Values) ([]T, error)) ([]T, error) {
	for len(rows) < total {
		more, err := page(rowsFrom(len(rows)))
		if err != nil || len(more) == 0 {
			return rows, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// allOf fetches every page of something whose pages tell how many items there are.
func allOf[T any](page func(url.Values) (items []T, total int, err error)) ([]T, error) {
	items, total, err := page(rowsFrom(0))
	if err != nil {
		return nil, err
	}
	return restOf(items, total, func(q url.Values) ([]T, error) {
		more, _, err := page(q)
		return more, err
	})
}

// Recent holds the flags of a command that lists things, newest first.
type Recent struct {
	Group string `help:"Only those of this group."`
	Limit int    `help:"How many to list; 0 for all. (default: 50 in a table, all in JSON)" placeholder:"N" default:"-1"`
}

func listRecent[T any](ctx context.Context, s *session, path string, r Recent, filter url.Values) ([]T, error) {
	if r.Limit < 0 && !s.json {
		r.Limit = 50
	}
	if r.Limit <= 0 {
		r.Limit = math.MaxInt
	}
	if r.Group != "" {
		filter.Set("group", r.Group)
	}
	items := []T{}
	for {
		filter.Set("limit", strconv.Itoa(min(r.Limit-len(items), 1000)))
		page, err := fetch[api.List[T]](ctx, s, "Listing", api.Get(path, filter))
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.NextBefore == nil {
			return items, nil
		}
		if len(items) >= r.Limit {
			s.say("There are older ones. --limit 0 lists all.")
			return items, nil
		}
		filter.Set("before", human.ID(*page.NextBefore))
	}
}
