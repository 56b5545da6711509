// Package metrics writes views in Prometheus's text format. It writes them straight out: gathering a million
// series as objects first would take longer than reading them from Kafka. A figure that is unknown or old is left out.
package metrics

import (
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/leader"
	"tidemark/offsets/overview"
)

// Cluster is one cluster, as the scraper may see it.
type Cluster struct {
	Name    string
	URL     string // of its pages, ending in a slash
	View    *overview.View
	Leading bool          // this process
	Leader  leader.Status // of all processes
}

type figure = offsets.Maybe[float64]

func count[T int | int32 | int64](n T) figure { return offsets.Some(float64(n)) }

func whole[T int32 | int64](n offsets.Maybe[T]) figure {
	return figure{Value: float64(n.Value), Known: n.Known}
}

func seconds(d offsets.Maybe[time.Duration]) figure {
	return figure{Value: d.Value.Seconds(), Known: d.Known}
}

func unixTime(t time.Time) figure { return figure{Value: float64(t.Unix()), Known: !t.IsZero()} }

func flag(on bool) figure {
	if on {
		return count(1)
	}
	return count(0)
}

// Exporter writes the metrics of this process, and of clusters.
type Exporter struct{ process *prometheus.Registry }

// NewExporter returns an exporter.
func NewExporter() *Exporter {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Exporter{process}
}

// Write writes the metrics. Those that start with kafka_ have kafka_exporter's names and labels.
func (e *Exporter) Write(out io.Writer, clusters []Cluster) error {
	families, err := e.process.Gather()
	if err != nil {
		return err
	}
	w := newWriter(out, clusters)
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	w.ofClusters()
	w.ofGroups()
	w.ofTopics()
	return w.Flush()
}

func (w *writer) ofClusters() {
	w.family("tidemark_cluster_info", "1, with the URL of the cluster's pages.")
	for _, c := range w.clusters {
		w.sample(label("cluster", c.Name)+label("url", c.URL), count(1))
	}
	w.perCluster("tidemark_kafka_up", "Whether the last read of the cluster succeeded.",
		func(c Cluster) figure { return flag(c.View.Current()) })
	w.perCluster("tidemark_read_timestamp_seconds", "When the last read that succeeded ended.",
		func(c Cluster) figure { return unixTime(c.View.ReadAt) })
	w.perCluster("tidemark_read_duration_seconds", "How long it took.",
		func(c Cluster) figure { return offsets.Some(c.View.Took.Seconds()) })
	w.perCluster("tidemark_incomplete_groups", "Groups whose lag is not wholly known.",
		func(c Cluster) figure { return count(c.View.Incomplete) })
	w.perCluster("tidemark_leader", "Whether this process writes history, sends alerts and runs queued plans.",
		func(c Cluster) figure { return flag(c.Leading) })
	w.perCluster("tidemark_cluster_has_leader", "Whether any process does.",
		func(c Cluster) figure { return figure{Value: flag(!c.Leader.Leaderless).Value, Known: c.Leader.Known} })
	w.perCluster("tidemark_history_stalled", "Whether history is not being written.",
		func(c Cluster) figure { return figure{Value: flag(c.Leader.Stalled).Value, Known: c.Leader.Known} })
	w.perCluster("tidemark_history_timestamp_seconds", "When the latest read in history ended.",
		func(c Cluster) figure { return unixTime(c.Leader.WrittenAt) })
	w.perCluster("tidemark_commit_log_followed", "Whether events rest on __consumer_offsets, and not on timed reads alone.",
		func(c Cluster) figure { return flag(c.View.CommitLog.Followed()) })
	w.perCluster("tidemark_commit_log_delay_seconds", "How far Tidemark is behind on it.",
		func(c Cluster) figure {
			return figure{Value: c.View.CommitLog.Delay().Seconds(), Known: c.View.CommitLog.Followed()}
		})
	w.perCluster("tidemark_commit_log_unknown_records", "Its records that were passed over, for their type or version.",
		func(c Cluster) figure {
			return figure{Value: float64(c.View.CommitLog.Unknown), Known: c.View.CommitLog.Followed()}
		})
	w.perCluster("kafka_brokers", "Brokers in the cluster.",
		func(c Cluster) figure { return figure{Value: float64(c.View.Brokers), Known: c.View.Brokers > 0} })
}

func (w *writer) ofGroups() {
	w.perListedGroup("tidemark_consumergroup_status", "1 for the group's status.",
		func(g *overview.Group) (string, figure) { return label("status", string(g.Status)), count(1) })
	w.perListedGroup("tidemark_consumergroup_owner", "1, with the group's team and runbook, which may be empty.",
		func(g *overview.Group) (string, figure) {
			return label("team", g.Owner.Team) + label("runbook", g.Owner.Runbook), count(1)
		})
	w.perListedGroup("tidemark_consumergroup_abandoned", "Whether nobody seems to use the group.",
		func(g *overview.Group) (string, figure) { return "", flag(g.Abandoned) })
	w.perListedGroup("tidemark_consumergroup_ignored", "Whether the group's owner has it ignored.",
		func(g *overview.Group) (string, figure) { return "", flag(g.Owner.Ignore) })
	w.perGroup("tidemark_consumergroup_lag_seconds", "Age of the oldest unread record, which may be estimated.",
		func(g *health.Health) figure {
			return figure{Value: g.Age.Value.Seconds(), Known: g.Age.Known && !g.Partial()}
		})
	w.perGroup("tidemark_consumergroup_lost_offsets", "Offsets that retention deleted unread.",
		func(g *health.Health) figure { return count(g.Lost) })
	w.perGroup("tidemark_consumergroup_retention_seconds", "Time until retention may delete unread records.",
		func(g *health.Health) figure { return seconds(g.Headroom) })
	w.perGroup("tidemark_consumergroup_expiry_timestamp_seconds", "When the stopped group's offsets may expire.",
		func(g *health.Health) figure { return unixTime(g.Expires) })
	w.perGroup("kafka_consumergroup_members", "Members of the group.",
		func(g *health.Health) figure { return figure{Value: float64(len(g.Members)), Known: !g.MembersHidden} })
	w.perPosition("kafka_consumergroup_current_offset", "Committed offset",
		func(p *offsets.Position) offsets.Maybe[int64] { return offsets.OffsetOf(p.Commit) }, func(*offsets.Position) bool { return false })
	w.perPosition("kafka_consumergroup_lag", "Lag in offsets",
		(*offsets.Position).Lag, func(p *offsets.Position) bool { return !p.Lag().Known && !p.NeverWritten() })
}

func (w *writer) ofTopics() {
	w.family("kafka_topic_partitions", "Partitions of the topic.")
	w.eachTopic(func(labels string, t *offsets.Topic) { w.sample(labels, count(len(t.Logs))) })
	for _, f := range []struct {
		name, help string
		of         func(*offsets.Log, offsets.Placement) figure
	}{
		{"current_offset", "Log end.", func(l *offsets.Log, _ offsets.Placement) figure { return whole(l.End()) }},
		{"oldest_offset", "Log start.", func(l *offsets.Log, _ offsets.Placement) figure { return whole(l.Start()) }},
		{"leader", "Id of the leader.", func(_ *offsets.Log, p offsets.Placement) figure { return whole(p.Leader) }},
		{"replicas", "Replicas.", func(_ *offsets.Log, p offsets.Placement) figure { return count(len(p.Replicas)) }},
		{"in_sync_replica", "Replicas that are in sync.", func(_ *offsets.Log, p offsets.Placement) figure { return count(len(p.ISR)) }},
		{"under_replicated_partition", "Whether some replica is out of sync.", func(_ *offsets.Log, p offsets.Placement) figure {
			return flag(p.UnderReplicated())
		}},
		{"leader_is_preferred", "Whether the first replica leads.", func(_ *offsets.Log, p offsets.Placement) figure {
			return flag(len(p.Replicas) > 0 && p.Leader == offsets.Some(p.Replicas[0]))
		}},
	} {
		w.family("kafka_topic_partition_"+f.name, f.help)
		w.eachTopic(func(labels string, t *offsets.Topic) {
			for i := range t.Logs {
				w.partitionSample(labels, int32(i), f.of(&t.Logs[i], t.Placements[i]))
			}
		})
	}
}
