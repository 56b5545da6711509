package reset

import "context"

// FromCluster moves groups to the commits that they have on another cluster.
type FromCluster struct {
	Cluster string `json:"cluster"`
}

var fromCluster = define(Definition{
	Param: ClusterParam,
	Choice: Choice{
		Label: "From cluster", Field: "cluster", FieldLabel: "Cluster to copy from", Hint: "Where it would resume there, by record time.",
		Copies: true, ByTime: true,
	},
	Saved: true,
}, func(a Argument) (FromCluster, error) {
	return FromCluster{a.Text}, nil
})

// Name implements Strategy.
func (FromCluster) Name() string { return "cluster" }

func (s FromCluster) targets(ctx context.Context, d *Draft) ([]target, error) {
	if err := d.request.needGroups(); err != nil {
		return nil, err
	}
	if s.Cluster == "" {
		return nil, invalid("cluster", "Name the cluster to copy from.")
	}
	commits, notes, err := d.loader.CommitsOn(ctx, s.Cluster, d.request.Groups)
	if err != nil {
		return nil, err
	}
	d.Title, d.Notes = "Copy the offsets from cluster "+s.Cluster, notes
	return d.savedTargets(ctx, commits)
}
