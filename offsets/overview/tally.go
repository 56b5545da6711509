package overview

// Tally sums up some groups. Those that are no consumers count for nothing.
type Tally struct {
	Count    int
	SetAside int // groups that are abandoned or ignored, which the figures below leave out

	Lag        int64
	Incomplete int // groups whose lag is not wholly known
	Running    int
	Attention  int    // groups whose status calls for it
	Furthest   *Group // behind in time
	Soonest    *Group // to lose unread records to retention
}

func (t *Tally) add(g *Group) {
	if g.NoConsumer() {
		return
	}
	t.Count++
	if g.SetAside() {
		t.SetAside++
		return
	}
	t.Lag += g.Lag.Value
	if !g.Complete() {
		t.Incomplete++
	}
	if g.NeedsAttention() {
		t.Attention++
	}
	if g.Running() {
		t.Running++
	}
	if g.Age.Value > 0 && (t.Furthest == nil || g.Age.Value > t.Furthest.Age.Value) {
		t.Furthest = g
	}
	if g.Headroom.Known && (t.Soonest == nil || g.Headroom.Value < t.Soonest.Headroom.Value) {
		t.Soonest = g
	}
}
