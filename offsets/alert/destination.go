package alert

import "slices"

// Destination is where notices go.
type Destination struct {
	ID       int64
	Name     string
	Kind     Medium
	Declared bool   // in the settings file
	Problem  string // with the last notice, if it failed
}

// Destinations is all that a server has.
type Destinations []Destination

// Find returns a destination, which is zero if there is none with the id.
func (all Destinations) Find(id int64) Destination {
	if i := slices.IndexFunc(all, func(d Destination) bool { return d.ID == id }); i >= 0 {
		return all[i]
	}
	return Destination{}
}

func (all Destinations) hasIncidents(id int64) bool { return all.Find(id).Kind.HasIncidents() }
