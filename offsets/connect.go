package offsets

import (
	"slices"
	"strings"
)

// IsConnectWorkers reports whether the group is the one in which the workers of a Kafka Connect cluster share out their tasks.
// It reads no topic and has no offsets.
func (g *Group) IsConnectWorkers() bool { return g.Type == Classic && g.Protocol == "connect" }

// SinkConnector returns the name of the Connect sink whose tasks consume in the group, or nothing.
//
// By default a sink's group is connect-NAME, and its clients are connector-consumer-NAME-TASK. A connector may override either,
// so the clients' ids go first, and the group's name decides where they do not tell.
func (g *Group) SinkConnector() string {
	if !g.InKafka() || g.IsConnectWorkers() {
		return ""
	}
	isTask := func(m Member) bool { return connectorOfClient(m.ClientID) != "" }
	if i := slices.IndexFunc(g.Members, isTask); i >= 0 {
		return connectorOfClient(g.Members[i].ClientID)
	}
	// Connect sets a client id, so a member with the Java client's default one is an ordinary consumer.
	ordinary := slices.ContainsFunc(g.Members, func(m Member) bool { return strings.HasPrefix(m.ClientID, "consumer-"+g.Name) })
	if name, found := strings.CutPrefix(g.Name, "connect-"); found && !ordinary && g.Type != Share && !g.IsStreams() {
		return name
	}
	return ""
}

func connectorOfClient(clientID string) string {
	task, found := strings.CutPrefix(clientID, "connector-consumer-")
	end := strings.LastIndex(task, "-")
	if !found || end < 0 || end == len(task)-1 || strings.Trim(task[end+1:], "0123456789") != "" {
		return ""
	}
	return task[:end]
}
