package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Serve starts a server for one test, and waits until it listens.
func Serve(t testing.TB, cmd *exec.Cmd, addr string) (kill func()) {
	t.Helper()
	DieWithParent(cmd)
	Check(t, cmd.Start())
	kill = sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	t.Cleanup(kill)
	Eventually(t, cmd.Path, func() bool { return listens(t, addr) })
	return kill
}

func listens(t testing.TB, addr string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(t.Context(), "tcp", addr)
	return err == nil && conn.Close() == nil
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addrs, err := FreeAddrs(0)
	Check(t, err)
	return addrs[0]
}

func needFile(t testing.TB, suite, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, suite, path+" is not installed")
	}
	return path
}

// serverProgram finds a program, by any of its names, where .ci/setup unpacks it or else on the PATH.
func serverProgram(t testing.TB, suite string, names ...string) string {
	t.Helper()
	for _, name := range names {
		for _, candidate := range []string{filepath.Join(cacheDir("servers"), name), name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	Missing(t, suite, names[0]+" is not installed; `make setup` fetches it")
	return ""
}

// writeFile writes a file and the folders above it, and returns its path.
func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// getJSON decodes the answer to a GET, and returns an error for any status but 200.
func getJSON(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// MariaDB starts Debian's MariaDB for one test. Its user root has no password, and it has a database named test.
func MariaDB(t testing.TB, options ...string) (addr string, kill func()) {
	t.Helper()
	server, dir, addr := needFile(t, "MariaDB", "/usr/sbin/mariadbd"), t.TempDir(), FreeAddr(t)
	me, err := user.Current()
	Check(t, err)
	flags := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=4M"}
	if out, err := exec.CommandContext(
		t.Context(), "mariadb-install-db", append(flags, "--auth-root-authentication-method=normal", "--force")...,
	).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	host, port, _ := net.SplitHostPort(addr)
	flags = append(flags, "--bind-address="+host, "--port="+port, "--socket="+filepath.Join(dir, "s"))
	flags = append(flags, options...)
	return addr, Serve(t, exec.CommandContext(context.Background(), server, flags...), addr)
}

// ZooKeeper starts Debian's ZooKeeper for one test.
func ZooKeeper(t testing.TB) (addr string, kill func()) {
	t.Helper()
	addr = FreeAddr(t)
	cmd, err := zooKeeper(needFile(t, "ZooKeeper", zooKeeperJar), t.TempDir(), addr)
	Check(t, err)
	kill = Serve(t, cmd, addr)
	Eventually(t, "ZooKeeper", func() bool { return zooKeeperServes(addr) })
	return addr, kill
}

// zooKeeperServes reports whether the server has started. A client that connects before that is left hanging.
func zooKeeperServes(addr string) bool {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", addr)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = conn.Write([]byte("srvr"))
	answer, _ := io.ReadAll(conn)
	return bytes.Contains(answer, []byte("Mode: standalone"))
}

const zooKeeperJar = "/usr/share/java/zookeeper.jar"

func zooKeeper(jar, dir, addr string) (*exec.Cmd, error) {
	host, port, _ := net.SplitHostPort(addr)
	settings := filepath.Join(dir, "zoo.cfg")
	err := os.WriteFile(settings, []byte(
		"dataDir="+dir+"\nclientPortAddress="+host+"\nclientPort="+port+
			"\nadmin.enableServer=false\ntickTime=1000\nforceSync=no\npreAllocSize=1024\n",
	), 0o600)
	return exec.CommandContext(
		context.Background(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", jar,
		"org.apache.zookeeper.server.ZooKeeperServerMain", settings,
	), err
}
