package deploy

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "tidemark/internal/testenv"
)

// apiServer is a real kube-apiserver with its etcd, on loopback. It has no nodes and no controllers, so nothing runs.
type apiServer struct {
	t          *testing.T
	url, token string
	home       string // Helm's, with the only kubeconfig that it sees
	client     *http.Client
}

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	etcd, peer, addr := FreeAddr(t), FreeAddr(t), FreeAddr(t)
	Serve(t, exec.CommandContext(context.Background(), "etcd", "--data-dir", t.TempDir(),
		"--listen-client-urls", "http://"+etcd, "--advertise-client-urls", "http://"+etcd, "--listen-peer-urls", "http://"+peer,
		"--initial-advertise-peer-urls", "http://"+peer, "--initial-cluster", "default=http://"+peer), etcd)

	authority := NewAuthority(t)
	cert, key := authority.Issue("kube-apiserver")
	s := &apiServer{t: t, url: "https://" + addr, token: rand.Text(), home: t.TempDir()}
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool()}}}
	host, port, _ := net.SplitHostPort(addr)
	Serve(t, exec.CommandContext(context.Background(), "kube-apiserver", "--etcd-servers", "http://"+etcd,
		"--bind-address", host, "--secure-port", port, "--advertise-address", host, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--service-cluster-ip-range", "10.0.0.0/24",
		"--token-auth-file", writeFile(t, s.home, "tokens", s.token+",test,test,system:masters\n"), "--authorization-mode", "RBAC",
		"--service-account-issuer", s.url, "--service-account-key-file", cert, "--service-account-signing-key-file", key), addr)
	writeFile(t, s.home, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}], users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test}}]}`, s.url, authority.File, s.token))
	Eventually(t, "the API server", func() bool { return s.send(http.MethodGet, "/readyz", "", nil) == nil })
	return s
}

// send sends some YAML or JSON, and decodes the answer unless into is nil.
func (s *apiServer) send(method, path, body string, into any) error {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/yaml"}}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	case err != nil || into == nil:
		return err
	}
	return json.Unmarshal(answer, into)
}

func (s *apiServer) create(path, object string) {
	s.t.Helper()
	Check(s.t, s.send(http.MethodPost, path, object, nil))
}

func get[T any](s *apiServer, path string) (object T) {
	s.t.Helper()
	Check(s.t, s.send(http.MethodGet, path, "", &object))
	return object
}

// tryHelm runs Helm in the test's namespace, and returns all that it prints.
func (s *apiServer) tryHelm(args ...string) (string, error) {
	helm := exec.CommandContext(s.t.Context(), "helm", append(args, "--namespace", namespace)...)
	helm.Env = []string{"HOME=" + s.home, "KUBECONFIG=" + filepath.Join(s.home, "kubeconfig")}
	out, err := helm.CombinedOutput()
	return string(out), err
}

// helm fails the test on a warning too, which is how the API server reports an unknown field or an unsafe pod.
func (s *apiServer) helm(args ...string) string {
	s.t.Helper()
	out, err := s.tryHelm(args...)
	if err != nil || strings.Contains(strings.ToLower(out), "warn") {
		s.t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
	return out
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Check(t, err)
	return string(content)
}
