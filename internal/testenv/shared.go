package testenv

import (
	"context"
	"slices"
	"sync"
	"testing"
)

// usedGroups is the groups that one test has used.
type usedGroups struct {
	mu    sync.Mutex
	names []string
}

func (u *usedGroups) add(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !slices.Contains(u.names, name) {
		u.names = append(u.names, name)
	}
}

// ConnectShared returns helpers for the brokers that tests share. The groups that the test has used are deleted when it ends,
// or else every later test's Tidemark would read them all, several times a second.
func ConnectShared(t testing.TB) *Cluster {
	t.Helper()
	c := Connect(t, SharedApache(t).Brokers)
	t.Cleanup(c.DeleteUsedGroups)
	return c
}

// DeleteUsedGroups deletes the groups that the test has committed for or looked at so far. Those that still have members stay.
func (c *Cluster) DeleteUsedGroups() {
	c.used.mu.Lock()
	defer c.used.mu.Unlock()
	if len(c.used.names) > 0 {
		_, err := c.Admin.DeleteGroups(context.WithoutCancel(c.t.Context()), c.used.names...)
		Check(c.t, err)
	}
	c.used.names = nil
}

// DeleteGroupAfterTest counts a group among those, if the test uses it in some other way.
func (c *Cluster) DeleteGroupAfterTest(group string) { c.used.add(group) }
