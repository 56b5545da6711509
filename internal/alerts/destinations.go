package alerts

import (
	"cmp"
	"context"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/notify"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// Destinations lists where notices can go. Only admins learn why one failed, which may name its host.
func (s Service) Destinations(ctx context.Context) (alert.Destinations, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	all, err := s.cluster.Store.Destinations(ctx)
	for i := range all {
		if !s.caller.Actor.Grants.IsAdmin() && all[i].Problem != "" {
			all[i].Problem = "The last notice failed."
		}
	}
	return all, err
}

// AddDestination adds a destination, for all clusters.
func (s Service) AddDestination(ctx context.Context, name string, endpoint alert.Endpoint) (alert.Destination, error) {
	name, endpoint.URL = strings.TrimSpace(name), strings.TrimSpace(endpoint.URL)
	_, invalid := notify.New(endpoint)
	if err := cmp.Or(s.caller.Actor.NeedAdmin(), usererr.InField("name", parse.CheckText("name", name, 100)), invalid); err != nil {
		return alert.Destination{}, err
	}
	host := notify.Host(endpoint)
	to := alert.Destination{Name: cmp.Or(name, host), Kind: endpoint.Kind}
	err := s.cluster.Store.CreateDestination(ctx, &to, endpoint, &audit.Entry{
		Actor: s.caller.Actor.Name, Action: "destination.created", Subject: to.Name, Detail: "At " + host + ".",
	})
	return to, err
}

func (s Service) destination(ctx context.Context, id int64) (alert.Destination, error) {
	if err := s.caller.Actor.NeedAdmin(); err != nil {
		return alert.Destination{}, err
	}
	all, err := s.cluster.Store.Destinations(ctx)
	if to := all.Find(id); to.ID != 0 {
		return to, nil
	}
	return alert.Destination{}, cmp.Or(err, usererr.NotFound.Errorf("There is no destination %d.", id))
}

// DeleteDestination deletes a destination that no rule or owner uses.
func (s Service) DeleteDestination(ctx context.Context, id int64) error {
	to, err := s.destination(ctx, id)
	if err != nil {
		return err
	}
	if to.Declared {
		return usererr.Conflict.Errorf("%s is in the settings file. Remove it there.", to.Name)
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
	test := store.Delivery{To: to, Notice: alert.Notice{Cluster: s.cluster.Name, Rule: "A test", Time: time.Now(), Items: []alert.Item{{
		State: alert.StateTest, Text: "Sent by " + s.caller.Actor.Name + ".", URL: s.cluster.URL + "alerts",
	}}}}
	_, failure := send(ctx, s.cluster, test)
	if err := s.cluster.Store.RecordAttempt(ctx, test, human.Error(failure), 0); err != nil || failure == nil {
		return err
	}
	return usererr.Unavailable.Errorf("%s", failure)
}
