package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/internal/auth"
	. "tidemark/internal/testenv"
)

const token = "the benchmark's admin token"

// server is the program, with a signed-in browser.
type server struct {
	url, cookie string
	pid         int
	client      http.Client
	stop        func()
}

// serve starts the program on a database that has no accounts yet.
// Unless flags say otherwise, it reads the cluster only when a plan has moved something.
func serve(b *testing.B, c *Cluster, database string, flags ...string) *server {
	return serveWith(b, database, append([]string{"--brokers", c.Brokers[0]}, flags...)...)
}

// serveWith is serve for flags that name the clusters.
func serveWith(b *testing.B, database string, flags ...string) *server {
	accounts, addr := auth.New(Store(b, database)), FreeAddr(b)
	link, err := accounts.NewSetupSecret(b.Context())
	Check(b, err)
	s := &server{url: "http://" + addr, client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}}}
	s.cookie, err = accounts.SetUp(b.Context(), link, "bench", token)
	Check(b, err)
	cmd := Tidemark(b, append([]string{"serve", "--database-url", database, "--listen", addr}, flags...)...)
	cmd.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+token, "TIDEMARK_INTERVAL=1h", "TIDEMARK_SNAPSHOT_EVERY=0")
	s.stop, s.pid = Serve(b, cmd, addr), cmd.Process.Pid
	Eventually(b, "the first read", func() bool { return s.fetch(b, "/readyz", io.Discard) == nil })
	return s
}

// run runs a client command, as a process of its own.
func (s *server) run(b *testing.B, line string) string {
	var said strings.Builder
	cmd := Tidemark(b, append(strings.Fields(line), "--url", s.url, "--token", token)...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%.100s: %v: %s", line, err, &said)
	}
	return string(out)
}

func (s *server) fetch(b *testing.B, path string, to io.Writer) error {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, s.url+path, nil)
	if err != nil {
		return err
	}
	request.AddCookie(&http.Cookie{Name: "tidemark_sign_in", Value: s.cookie})
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, response.Body)
	if response.StatusCode != http.StatusOK || response.Request.URL.Path != request.URL.Path {
		err = fmt.Errorf("%s: %s at %s", path, response.Status, response.Request.URL.Path)
	}
	return errors.Join(err, response.Body.Close())
}

func (s *server) get(b *testing.B, path string) { Check(b, s.fetch(b, path, io.Discard)) }

func (s *server) read(b *testing.B, path string) []byte {
	var body bytes.Buffer
	Check(b, s.fetch(b, path, &body))
	return body.Bytes()
}

// figure finds the number that follows a name at the start of a line.
func figure(b *testing.B, text []byte, name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindSubmatch(text)
	if match == nil {
		b.Fatalf("there is no figure for %s", name)
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	Check(b, err)
	return value
}

// resident returns the memory that the process holds, in MiB.
func (s *server) resident(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	Check(b, err)
	return figure(b, status, "VmRSS:") / 1024
}

// cpu returns the time that the process has spent, in user and kernel mode.
func (s *server) cpu(b *testing.B) (spent time.Duration) {
	const tick, firstField = 10 * time.Millisecond, 13
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	Check(b, err)
	for _, field := range strings.Fields(string(stat))[firstField : firstField+2] {
		ticks, err := strconv.Atoi(field)
		Check(b, err)
		spent += time.Duration(ticks) * tick
	}
	return spent
}
