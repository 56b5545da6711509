package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "tidemark/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

const (
	chart, namespace = "helm/tidemark", "ops"
	core             = "/api/v1/namespaces/" + namespace
	deploymentPath   = "/apis/apps/v1/namespaces/" + namespace + "/deployments/tidemark"
	monitors         = "/apis/monitoring.coreos.com/v1/namespaces/" + namespace + "/servicemonitors"
	adminToken       = "a-token-for-unattended-set-up"
)

const standInDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: servicemonitors.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: ServiceMonitor, plural: servicemonitors},
    versions: [{name: v1, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// These are the parts of Kubernetes' objects that the test reads.
type (
	secretKey struct{ Name, Key string }
	probe     struct{ HTTPGet struct{ Path, Port string } }
	selector  struct{ MatchLabels map[string]string }
	metadata  struct{ Labels, Annotations map[string]string }

	deployment[PodSpec any] struct {
		Spec struct {
			Replicas int
			Template struct {
				Metadata metadata
				Spec     PodSpec
			}
		}
	}

	podSpec struct {
		TerminationGracePeriodSeconds int
		Containers                    []container
		Volumes                       []volume
	}

	container struct {
		Args []string
		Env  []struct {
			Name      string
			ValueFrom struct{ SecretKeyRef secretKey }
		}
		VolumeMounts                                []struct{ Name, MountPath string }
		StartupProbe, LivenessProbe, ReadinessProbe probe
	}

	volume struct {
		Name      string
		ConfigMap struct{ Name string }
		Secret    struct{ SecretName string }
	}
)

func TestChart(t *testing.T) {
	if os.Getenv("TIDEMARK_CHART") == "" {
		t.Skip("make chart runs this")
	}
	s := startAPIServer(t)
	s.create("/api/v1/namespaces", `{metadata: {name: `+namespace+`, labels:
  {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}}}`)
	for name, data := range map[string]string{
		"tidemark-database": fmt.Sprintf("{url: %q}", NewLink(t, Database(t)).URL), "admin": "{token: " + adminToken + "}",
		"kafka": fmt.Sprintf("{password: hunter2, ca.crt: %q}", readFile(t, NewAuthority(t).File)),
	} {
		s.create(core+"/secrets", "{metadata: {name: "+name+"}, stringData: "+data+"}")
	}
	example := regexp.MustCompile("(?s)```yml\n(.*?)```").FindStringSubmatch(readFile(t, "../docs/kubernetes.md"))[1]
	values := "--values=" + writeFile(t, t.TempDir(), "values.yaml", strings.Replace(example, "kafka-1:9093", FreeAddr(t), 1))

	for bad, cause := range map[string]string{
		"image.repository=": "image.repository", "database.secret=": "database.secret", "replicaCount=3": "replicaCount",
		"terminationGracePeriodSeconds=30": "terminationGracePeriodSeconds", "serviceMonitor.enabled=true": "serviceMonitor.token.secret",
		"settings.clusters=null": "settings.clusters", "publicURL=,settings.oidc.client_id=tidemark": "publicURL",
	} {
		out, err := s.tryHelm("install", "tidemark", chart, values, "--set", bad)
		Contains(t, out, cause)
		Equal(t, bad+" is refused", err != nil, true)
	}

	s.helm("lint", "--strict", chart, values)
	Contains(t, s.helm("install", "tidemark", chart, values), "logs deployment/tidemark")
	first := get[deployment[podSpec]](s, deploymentPath).Spec
	Equal(t, "the replicas", first.Replicas, 2)
	Equal(t, "the grace period", first.Template.Spec.TerminationGracePeriodSeconds, 12*60)
	checkPodIsAdmitted(s)
	checkProgramRuns(s)

	definition := standInDefinition
	if path := os.Getenv("TIDEMARK_SERVICE_MONITOR_CRD"); path != "" {
		definition = readFile(t, path)
	}
	s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
	Eventually(t, "the new kind", func() bool { return s.send(http.MethodGet, monitors, "", nil) == nil })
	s.helm("upgrade", "tidemark", chart, values, "--values", writeFile(t, t.TempDir(), "more.yaml", everyOtherValue))
	second := get[deployment[podSpec]](s, deploymentPath).Spec
	const checksum = "checksum/settings"
	Equal(t, "the pods restart", second.Template.Metadata.Annotations[checksum] != first.Template.Metadata.Annotations[checksum], true)
	checkPodIsAdmitted(s)
	checkProgramRuns(s)
	checkSelectors(s, second.Template.Metadata.Labels)

	s.helm("upgrade", "tidemark", chart, values) // and back to Recreate
	s.helm("uninstall", "tidemark")
	Contains(t, fmt.Sprint(s.send(http.MethodGet, deploymentPath, "", nil)), "404")
}

const everyOtherValue = `
image: {pullSecrets: [pull]}
strategy: RollingUpdate
adminToken: {secret: admin}
args: [--interval, 30s, --log-format=json]
serviceMonitor: {enabled: true, token: {secret: admin}, labels: {release: prometheus}}
serviceAccount: {annotations: {example.com/role: tidemark}}
podAnnotations: {example.com/team: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: tools, operator: Exists}]
settings:
  oidc:
    issuer: https://login.test
    client_id: "0123"
    client_secret: {file: /etc/tidemark/secrets/kafka/password}
    grants: [{domain: example.com, role: viewer, groups: ["!*-test", "*"]}]
`

// checkPodIsAdmitted offers the API server the pod that a controller would make, without storing it.
func checkPodIsAdmitted(s *apiServer) {
	s.t.Helper()
	spec := get[deployment[json.RawMessage]](s, deploymentPath).Spec.Template.Spec
	s.create(core+"/pods?dryRun=All&fieldValidation=Strict", `{"metadata": {"name": "tidemark"}, "spec": `+string(spec)+`}`)
}

// checkSelectors follows the ServiceMonitor to the Service, and that to the pods.
func checkSelectors(s *apiServer, podLabels map[string]string) {
	s.t.Helper()
	service := get[struct {
		Metadata metadata
		Spec     struct{ Selector map[string]string }
	}](s, core+"/services/tidemark")
	monitor := get[struct {
		Spec struct {
			Selector  selector
			Endpoints []struct {
				Authorization struct{ Credentials secretKey }
			}
		}
	}](s, monitors+"/tidemark").Spec
	Equal(s.t, "the token", monitor.Endpoints[0].Authorization.Credentials, secretKey{"admin", "token"})
	for _, pair := range [][2]map[string]string{
		{monitor.Selector.MatchLabels, service.Metadata.Labels}, {service.Spec.Selector, podLabels},
	} {
		Equal(s.t, "the labels that are selected", len(pair[0]), 2)
		for name, value := range pair[0] {
			Equal(s.t, name, pair[1][name], value)
		}
	}
}

// checkProgramRuns does a kubelet's part, outside a container: it gives the real program the pod's arguments, variables and files.
func checkProgramRuns(s *apiServer) {
	t := s.t
	t.Helper()
	pod := get[deployment[podSpec]](s, deploymentPath).Spec.Template.Spec
	c, root, addr := pod.Containers[0], t.TempDir(), FreeAddr(t)
	local := strings.NewReplacer("/etc/tidemark/", root+"/etc/tidemark/", "--listen=:8080", "--listen="+addr)
	for _, mount := range c.VolumeMounts {
		mounted := slices.IndexFunc(pod.Volumes, func(v volume) bool { return v.Name == mount.Name })
		for name, content := range s.filesOf(pod.Volumes[mounted]) {
			writeFile(t, root+mount.MountPath, name, local.Replace(content))
		}
	}
	var env, flags []string
	for _, variable := range c.Env {
		from := variable.ValueFrom.SecretKeyRef
		env = append(env, variable.Name+"="+s.secret(from.Name)[from.Key])
	}
	for _, arg := range c.Args[1:] {
		flags = append(flags, local.Replace(arg))
	}
	Equal(t, "it listens on loopback", slices.Contains(flags, "--listen="+addr), true)

	check := Tidemark(t, append([]string{"check"}, flags...)...)
	check.Env = env
	if out, err := check.CombinedOutput(); err != nil {
		t.Fatalf("check: %v\n%s", err, out)
	}
	serve := Tidemark(t, append(c.Args[:1:1], flags...)...)
	serve.Env = env
	Serve(t, serve, addr)
	for _, p := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		Eventually(t, p.HTTPGet.Path, func() bool {
			response, err := http.Get("http://" + addr + p.HTTPGet.Path) //nolint:noctx // Eventually bounds it.
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK && response.Request.Response == nil
		})
	}
	Check(t, serve.Process.Signal(syscall.SIGTERM))
	Check(t, serve.Wait())
}

func (s *apiServer) filesOf(v volume) map[string]string {
	switch {
	case v.ConfigMap.Name != "":
		return get[struct{ Data map[string]string }](s, core+"/configmaps/"+v.ConfigMap.Name).Data
	case v.Secret.SecretName != "":
		return s.secret(v.Secret.SecretName)
	}
	return nil
}

func (s *apiServer) secret(name string) map[string]string {
	values := map[string]string{}
	for key, value := range get[struct{ Data map[string][]byte }](s, core+"/secrets/"+name).Data {
		values[key] = string(value)
	}
	return values
}
