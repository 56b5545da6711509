package offsets

// Query says what to read. The answer holds the topics of its groups, and those named here.
type Query struct {
	AllGroups      bool // and all topics
	Groups         []string
	Topics         []string
	SkipWatermarks bool // leave out where the logs start and end
	// AllowStale asks for a cheaper read, which is fit only for display. It does without require_stable, and without a second
	// broker's word on who coordinates each group. So a coordinator that has just taken over, or was frozen, may answer with
	// old commits, and a commit that an open transaction holds goes unnoticed.
	AllowStale bool
}
