package metrics

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

// writer writes one family of gauges after another. Flush reports any failure.
type writer struct {
	*bufio.Writer
	clusters []Cluster
	groups   []labelledGroup // of all clusters
	name     string          // of the family being written
}

// labelledGroup spares each of a dozen families from escaping the group's name again.
type labelledGroup struct {
	*overview.Group
	labels string
}

func newWriter(out io.Writer, clusters []Cluster) *writer {
	w := &writer{Writer: bufio.NewWriterSize(out, 256<<10), clusters: clusters}
	for _, c := range clusters {
		cluster := label("cluster", c.Name)
		for _, g := range c.View.Groups {
			w.groups = append(w.groups, labelledGroup{g, cluster + label("consumergroup", g.Name)})
		}
	}
	return w
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// label writes one label with its comma. The format allows one after the last label too, but not every reader does.
func label(name, value string) string {
	return name + `="` + escaper.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `",`
}

func (w *writer) family(name, help string) {
	w.name = name
	_, _ = w.WriteString("# HELP " + name + " " + help + "\n# TYPE " + name + " gauge\n")
}

func (w *writer) sample(labels string, value figure) {
	line := append(w.AvailableBuffer(), w.name...)
	if labels != "" {
		line = append(append(append(line, '{'), labels[:len(labels)-1]...), '}')
	}
	w.end(line, value)
}

func (w *writer) partitionSample(labels string, partition int32, value figure) {
	line := append(append(append(append(w.AvailableBuffer(), w.name...), '{'), labels...), `partition="`...)
	w.end(append(strconv.AppendInt(line, int64(partition), 10), `"}`...), value)
}

func (w *writer) end(line []byte, value figure) {
	line = append(line, ' ')
	switch {
	case !value.Known:
		return
	case value.Value == float64(int64(value.Value)):
		line = strconv.AppendInt(line, int64(value.Value), 10)
	default:
		line = strconv.AppendFloat(line, value.Value, 'g', -1, 64)
	}
	_, _ = w.Write(append(line, '\n'))
}

func (w *writer) perCluster(name, help string, of func(Cluster) figure) {
	w.family(name, help)
	for _, c := range w.clusters {
		w.sample(label("cluster", c.Name), of(c))
	}
}

// perListedGroup writes a family that also has the groups which the last read missed, so that rules can always join on it.
func (w *writer) perListedGroup(name, help string, of func(*overview.Group) (labels string, value figure)) {
	w.family(name, help)
	for _, g := range w.groups {
		labels, value := of(g.Group)
		w.sample(g.labels+labels, value)
	}
}

func (w *writer) eachGroup(use func(labels string, g *health.Health)) {
	for _, g := range w.groups {
		if g.Missed == nil && g.Err == nil {
			use(g.labels, &g.Health)
		}
	}
}

func (w *writer) perGroup(name, help string, of func(*health.Health) figure) {
	w.family(name, help)
	w.eachGroup(func(labels string, g *health.Health) { w.sample(labels, of(g)) })
}

// perPosition writes a family for each partition, and one of its sums for each topic. A sum that lacks a figure is left out.
func (w *writer) perPosition(name, help string, of func(*offsets.Position) offsets.Maybe[int64], lacks func(*offsets.Position) bool) {
	eachRun := func(use func(labels string, run []offsets.Position)) {
		w.eachGroup(func(labels string, g *health.Health) {
			for run := range offsets.Runs(g.Positions, func(p *offsets.Position) string { return p.Log.Topic }) {
				use(labels+label("topic", run[0].Log.Topic), run)
			}
		})
	}
	w.family(name, help+".")
	eachRun(func(labels string, run []offsets.Position) {
		for i := range run {
			w.partitionSample(labels, run[i].Log.ID, whole(of(&run[i])))
		}
	})
	w.family(name+"_sum", help+", summed over the topic.")
	eachRun(func(labels string, run []offsets.Position) {
		var sum offsets.Maybe[int64]
		for i := range run {
			if lacks(&run[i]) {
				return
			}
			value := of(&run[i])
			sum = offsets.Maybe[int64]{Value: sum.Value + value.Value, Known: sum.Known || value.Known}
		}
		w.sample(labels, whole(sum))
	})
}

func (w *writer) eachTopic(use func(labels string, t *offsets.Topic)) {
	for _, c := range w.clusters {
		for _, t := range c.View.Topics {
			if c.View.Err == nil && t.Err == nil {
				use(label("cluster", c.Name)+label("topic", t.Name), t)
			}
		}
	}
}
