package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
)

// TallyPeriod is how long a Tally runs before its counts go into the log.
const TallyPeriod = 24 * time.Hour

// AnyGroup is the subject of the tally for short-lived groups that no tally of their own has held back.
const AnyGroup = ""

const (
	allowance         = 100 // entries in a period, for one subject
	anyGroupAllowance = 5000
)

// Tally keeps something that can happen without end from filling the log. Up to an allowance, each case gets its entry.
// The rest are only counted, and so is every case in the next period.
type Tally struct {
	Cluster string // empty for failed sign-ins
	Subject string // a pattern of groups' names, or an account
	Since   time.Time
	Seen    int64
	Flooded bool             // the period before went over the allowance
	Counted map[string]int64 // the cases without an entry, by action
}

// Allowance is how many cases get an entry in one period.
func (t *Tally) Allowance() int64 {
	if t.Subject == AnyGroup {
		return anyGroupAllowance
	}
	return allowance
}

// Admit takes a case, and reports whether it gets an entry.
func (t *Tally) Admit(action string) bool {
	t.Seen++
	if t.Flooded || t.Over() {
		t.Counted[action]++
		return false
	}
	return true
}

// Over reports whether this period has had more cases than the allowance.
func (t *Tally) Over() bool { return t.Seen > t.Allowance() }

// Warning is what the entry that was admitted last must add. It is empty unless that used up the allowance.
func (t *Tally) Warning() string {
	if t.Seen != t.Allowance() {
		return ""
	}
	return " There have been " + human.Number(t.Seen) + " " + t.cases() + " within a day, so more are only counted."
}

func (t *Tally) cases() string {
	switch {
	case t.Cluster == "":
		return "failed sign-ins as " + t.Subject
	case t.Subject == AnyGroup:
		return "routine events of short-lived groups"
	}
	return "routine events of short-lived groups named " + t.Subject
}

// Entry sums up the cases that were only counted, at the end of the period. It is nil if there were none.
func (t *Tally) Entry(actor string) *Entry {
	if len(t.Counted) == 0 {
		return nil
	}
	var counts []string
	for _, action := range slices.Sorted(maps.Keys(t.Counted)) {
		counts = append(counts, human.Number(t.Counted[action])+" "+action)
	}
	entry := &Entry{
		Cluster: t.Cluster, Actor: actor, Action: "groups.counted", Subject: "Short-lived groups",
		Detail: "Since " + human.Time(t.Since) + ", these " + t.cases() + " got no entry: " + strings.Join(counts, ", ") + ".",
	}
	if t.Cluster == "" {
		entry.Action, entry.Subject = "sign-in.counted", t.Subject
	}
	return entry
}
