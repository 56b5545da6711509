package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/store/embedded"
)

const root = "../../"

func readPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(root + page)
	Check(t, err)
	return string(text)
}

// examples returns a page's blocks of code in a language.
func examples(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readPage(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func manual(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob(root + "docs/*.md")
	Check(t, err)
	for i := range pages {
		pages[i] = strings.TrimPrefix(pages[i], root)
	}
	return append(pages, "README.md", "CONTRIBUTING.md", "CHANGELOG.md")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(readPage(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + "`?$")
			if text := readPage(t, target); link[2] != "" && !heading.MatchString(text) {
				t.Errorf("%s: %s has no such heading", page, link[0])
			}
		}
	}
}

func TestTheManualsSettingsAreInOrder(t *testing.T) {
	t.Parallel()
	for _, page := range manual(t) {
		for _, yaml := range examples(t, page, "yaml") {
			check := Tidemark(t, "check", "--config", fileOf(t, "tidemark.yaml", yaml))
			check.Env = []string{
				"OIDC_SECRET=s", "KAFKA_PASSWORD=s", "PAGERDUTY_KEY=" + strings.Repeat("0", 32),
				"SHOP_DATABASE_URL=mysql://shop/shop",
			}
			if !strings.Contains(yaml, "clusters:") {
				check.Env = append(check.Env, "TIDEMARK_BROKERS=kafka:9092")
			}
			if out, err := check.CombinedOutput(); err != nil {
				t.Errorf("%s: %s", page, out)
			}
		}
	}
}

// The examples name brokers that are not ours, so serve only checks its settings here.
// The commands that build and test are those that run this.
const preamble = `set -euo pipefail
tidemark() { if [ "$1" = serve ]; then shift; command tidemark check "$@"; else command tidemark "$@"; fi; }
go() { :; }; make() { :; }; start-consumers() { :; }; kubectl() { :; }
`

func TestTheManualsCommandsWork(t *testing.T) {
	t.Parallel()
	home, c := t.TempDir(), Connect(t, SharedApache(t).Brokers)
	east, west := Fake(t, kfake.ClusterID("east")), Fake(t, kfake.ClusterID("west"))
	west.Epoch = east.Epoch
	for cluster, mirrored := range map[*Cluster]string{west: "east.orders", east: "west.orders"} {
		cluster.CreateTopic(mirrored, 4, 1, nil)
		cluster.Produce(mirrored, 4, 0, 1300)
	}
	Check(t, os.Chmod(filepath.Dir(home), 0o755))
	for _, cluster := range []*Cluster{c, east, west} {
		cluster.CreateTopic("orders", 4, 1, nil)
		cluster.Produce("orders", 4, 0, 1300)
		cluster.Commit("billing", "orders", 1200, 1200, 1200, 1200)
	}
	serve := Tidemark(t, "serve", "--interval", "500ms", "--snapshot-every", "0", "--config", fileOf(t, "t.yaml", fmt.Sprintf(
		"clusters: [{name: default, brokers: %q}, {name: east, brokers: %q}, {name: west, brokers: %q}]",
		c.Brokers[0], east.Brokers[0], west.Brokers[0])))
	serve.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken, "XDG_DATA_HOME="+home+"/.local/share")
	m := &terminal{site: launch(t, serve).site, token: adminToken}
	m.run("snapshots", "take", "--cluster", "east")
	var then string
	Eventually(t, "history", func() bool {
		then = time.Now().Format(time.RFC3339Nano)
		_, err := m.try("groups", "describe", "billing", "--at", then)
		return err == nil
	})
	c.Commit("billing", "orders", 1100)
	var events []api.Entry
	Eventually(t, "the event", func() bool {
		events = decode[[]api.Entry](t, m.run("audit", "--group", "billing", "--events", "--json"))
		return len(events) > 0
	})
	Check(t, os.WriteFile(home+"/client.properties", []byte(examples(t, "docs/jobs.md", "properties")[0]), 0o600))

	blanks := strings.NewReplacer(
		"2026-12-31 09:30", then, "ENTRY", fmt.Sprint(events[0].ID), "SNAPSHOT", "1", "TIDEMARK_TOKEN=...", "TIDEMARK_TOKEN="+adminToken,
		"PLAN", "$(tidemark plans list --limit 1 | awk 'NR == 2 { print $1 }')",
	)
	path := strings.Join(append([]string{filepath.Dir(serve.Path), os.Getenv("PATH")}, embedded.Installed()...), ":")
	for _, page := range append([]string{"docs/api.md"}, manual(t)...) { // whose plan is the first
		for _, script := range examples(t, page, "sh") {
			if _, err := exec.LookPath("pg_dump"); err != nil && strings.Contains(script, "pg_dump") {
				continue // the downloaded PostgreSQL has only the server
			}
			c.Commit("billing", "orders", 1100, 1200, 1200, 1200)
			var stuck *Consumers
			if strings.Contains(script, "plans watch") { // which needs a group that goes on
				stuck = c.Consume("java-sync", "billing", "orders", ConsumerOptions{BlockAt: map[int32]int64{3: 1204}})
				Eventually(t, "the bad record", func() bool { return strings.HasSuffix(c.Commits("billing", "orders"), "3:1204") })
			}
			shell := exec.CommandContext(t.Context(), "bash", "-c", preamble+blanks.Replace(script))
			shell.Dir, shell.Env = home, []string{"HOME=" + home, "PATH=" + path, "TIDEMARK_URL=" + m.base, "TIDEMARK_TOKEN=" + adminToken}
			if out, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s\n%s", page, err, script, out)
			}
			if stuck != nil {
				stuck.Stop()
			}
		}
	}
}
