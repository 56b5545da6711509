package testenv

import "context"

// DeleteGroupAfterTest keeps a share group from slowing the reads of later tests on the same brokers.
// Call it before any member starts, so that those have left by then.
func (c *Cluster) DeleteGroupAfterTest(group string) {
	c.t.Cleanup(func() { _, _ = c.Admin.DeleteGroup(context.Background(), group) }) // the test may have deleted it
}
