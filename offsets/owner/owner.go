// Package owner says which team answers for a group. Like package offsets, it uses no network, database or clock.
package owner

// Owner is what is known of who answers for a group. It is zero for a group that no assignment matches.
type Owner struct {
	Team        string
	Runbook     string // a URL
	Destination int64  // of its alerts; 0 for none
	Ignore      bool   // it needs no attention, and raises no alerts
}
