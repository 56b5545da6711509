package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	. "tidemark/internal/testenv"
)

// memoryCap is what a server may take under any of the loads.
const memoryCap = 1 << 30

// underLoad skips a test that puts a heavy load on the program, unless make loads runs it.
func underLoad(t *testing.T) {
	t.Helper()
	if os.Getenv("TIDEMARK_LOADS") == "" {
		t.Skip("make loads runs this")
	}
}

// asInACappedContainer has the programs that a test starts aim at what they would in a container with the cap for its limit.
func asInACappedContainer(t *testing.T) { t.Setenv("GOMEMLIMIT", strconv.Itoa(memoryCap*9/10)) }

// stayedUnderMemoryCap fails the test if the program's resident memory has ever been above the cap.
func (p *program) stayedUnderMemoryCap(t *testing.T) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	Check(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	Check(t, err)
	t.Logf("peak memory: %d MiB", kib>>10)
	if kib<<10 > memoryCap {
		t.Fatalf("the server took %d MiB", kib>>10)
	}
}
