package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/cluster"
	"tidemark/internal/notify"
	"tidemark/internal/parse"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/owner"
)

// Alerting is the destinations, owners and alert rules that the file declares.
type Alerting struct {
	Destinations []Destination `yaml:"destinations"`
	Owners       []Owner       `yaml:"owners"`
	Rules        []Rule        `yaml:"rules"`
}

// Destination is where notices go.
type Destination struct {
	Name       string            `yaml:"name"`
	Kind       string            `yaml:"kind"`
	URL        Secret            `yaml:"url"`
	Headers    map[string]Secret `yaml:"headers"`
	RoutingKey Secret            `yaml:"routing_key"`
	From       string            `yaml:"from"`
	To         List              `yaml:"to"`
}

// Owner gives some groups a team.
type Owner struct {
	Groups      List   `yaml:"groups"`
	Clusters    List   `yaml:"clusters"`
	Team        string `yaml:"team"`
	Runbook     string `yaml:"runbook"`
	Destination string `yaml:"destination"`
	Ignore      bool   `yaml:"ignore"`
}

// Rule is an alert rule.
type Rule struct {
	Name        string `yaml:"name"`
	Clusters    List   `yaml:"clusters"`
	Kind        string `yaml:"kind"`
	Groups      List   `yaml:"groups"`
	Statuses    List   `yaml:"statuses"`
	Limit       string `yaml:"limit"`
	Hold        string `yaml:"hold"`
	Destination string `yaml:"destination"`
	ToOwners    bool   `yaml:"to_owners"`
}

// build checks the settings, and gives each cluster its part.
func (a *Alerting) build(clusters []cluster.Config) error {
	endpoints := map[string]alert.Endpoint{}
	for i, d := range a.Destinations {
		if err := d.addTo(endpoints); err != nil {
			return inEntry("destination", i, d.Name, err)
		}
	}
	for i := range clusters {
		clusters[i].Alerting.Endpoints = endpoints
	}
	for i, o := range a.Owners {
		if err := cmp.Or(checkDeclared(o.Destination, endpoints), onClusters(clusters, o.Clusters, o.addTo)); err != nil {
			return inEntry("owner", i, strings.Join(o.Groups, ", "), err)
		}
	}
	for i, r := range a.Rules {
		if err := cmp.Or(checkDeclared(r.Destination, endpoints), onClusters(clusters, r.Clusters, r.addTo)); err != nil {
			return inEntry("rule", i, r.Name, err)
		}
	}
	return nil
}

func inEntry(list string, index int, name string, err error) error {
	if name != "" {
		name = " (" + name + ")"
	}
	return fmt.Errorf("%s %d%s: %w", list, index+1, name, err)
}

func checkDeclared(destination string, endpoints map[string]alert.Endpoint) error {
	if _, declared := endpoints[destination]; !declared && destination != "" {
		return fmt.Errorf("the file has no destination named %s", destination)
	}
	return nil
}

// onClusters adds an entry to each cluster that it is for. A pattern that matches none is a slip.
func onClusters(clusters []cluster.Config, patterns List, add func(*alert.Declared) error) error {
	for _, pattern := range patterns {
		matches := func(c cluster.Config) bool { return access.Patterns{strings.TrimPrefix(pattern, "!")}.Match(c.Name) }
		if !slices.ContainsFunc(clusters, matches) {
			return fmt.Errorf("no cluster matches %s", pattern)
		}
	}
	err := errors.New("it excludes every cluster")
	for i := range clusters {
		if !access.Patterns(patterns).Match(clusters[i].Name) {
			continue
		}
		if err = add(&clusters[i].Alerting); err != nil {
			break
		}
	}
	return err
}

func (d Destination) addTo(endpoints map[string]alert.Endpoint) error {
	if _, taken := endpoints[d.Name]; taken || d.Name == "" {
		return errors.New("it needs a name of its own")
	}
	endpoint := alert.Endpoint{
		Kind: alert.Medium(strings.ToLower(d.Kind)), URL: string(d.URL), RoutingKey: string(d.RoutingKey), From: d.From, To: d.To,
		Headers: map[string]string{},
	}
	for name, value := range d.Headers {
		endpoint.Headers[name] = string(value)
	}
	endpoints[d.Name] = endpoint
	_, err := notify.New(endpoint)
	return cmp.Or(parse.CheckText("name", d.Name, 100), err)
}

func (o Owner) addTo(declared *alert.Declared) error {
	a := owner.Assignment{Groups: access.Patterns(o.Groups), Team: o.Team, Runbook: o.Runbook, Ignore: o.Ignore}
	if err := a.Prepare(o.Destination != ""); err != nil {
		return err
	}
	sameGroups := func(other alert.Routed[owner.Assignment]) bool { return slices.Equal(other.Value.Groups, a.Groups) }
	if slices.ContainsFunc(declared.Owners, sameGroups) {
		return errors.New("an earlier owner has the same groups")
	}
	declared.Owners = append(declared.Owners, alert.Routed[owner.Assignment]{Value: a, Destination: o.Destination})
	return nil
}

func (r Rule) addTo(declared *alert.Declared) error {
	condition, err := alert.Typed{Kind: r.Kind, Groups: r.Groups, Statuses: r.Statuses, Limit: r.Limit, Hold: r.Hold}.Parse()
	rule := alert.Rule{Name: r.Name, Condition: condition, ToOwners: r.ToOwners}
	if err := cmp.Or(err, rule.Prepare(r.Destination != "")); err != nil {
		return err
	}
	if slices.ContainsFunc(declared.Rules, func(other alert.Routed[alert.Rule]) bool { return other.Value.Name == rule.Name }) {
		return errors.New("an earlier rule has the same name")
	}
	declared.Rules = append(declared.Rules, alert.Routed[alert.Rule]{Value: rule, Destination: r.Destination})
	return nil
}
