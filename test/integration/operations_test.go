package integration

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const render = "helm template dc-apiserver ../../artifacts/chart --set "

func TestMetrics(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("failed", fixture.Recreate, fixture.Hook("mid", abort, "exit 1")))
	c.Create(fixture.Config("active", fixture.Image(fixture.ImageBroken)))
	c.Create(following(public.Host + "/absent:1"))
	for _, want := range []string{
		`openshift_apps_deploymentconfigs_complete_rollouts_total{phase="failed"}`,
		`openshift_apps_deploymentconfigs_last_failed_rollout_time{latest_version="1",name="failed",namespace="` + c.Namespace + `"}`,
		`openshift_apps_deploymentconfigs_active_rollouts_duration_seconds{latest_version="1",name="active",namespace="` + c.Namespace + `",phase="running"}`,
		`dc_apiserver_rollout_duration_seconds_count{outcome="failed",strategy="Recreate"}`,
		`dc_apiserver_hook_results_total{hook="mid",result="failed"}`,
		`dc_apiserver_registry_results_total{operation="resolve",result="TagNotFound"}`,
		`dc_apiserver_config_desired_replicas{name="active",namespace="` + c.Namespace + `"} 1`,
		`dc_apiserver_config_available_replicas{name="active",namespace="` + c.Namespace + `"} 0`,
		`workqueue_adds_total{name="deployment"}`, "dc_apiserver_leader 1",
	} {
		c.Until("the metrics have "+want, func() bool {
			_, _, text := getDirectly(c, "/metrics", asAdmin(c))
			return strings.Contains(text, want)
		})
	}
}

func TestHealthChecksHaveNames(t *testing.T) {
	c := cluster.Parallel(t)
	for path, names := range map[string][]string{"/livez": {"[+]leaderElection ok"}, "/readyz": {"[+]serving-certificate ok", "[+]store ok"}} {
		_, _, text := getDirectly(c, path+"?verbose", nil)
		harness.Contains(t, text, names...)
	}
}

func TestChartChoosesTheStore(t *testing.T) {
	c := cluster.Parallel(t)
	type rendered struct{ Replicas, Claim, DisruptionBudget, Policies string }
	for values, want := range map[string]rendered{
		"logFormat=text":                {Replicas: "2", DisruptionBudget: "PodDisruptionBudget", Policies: "ValidatingAdmissionPolicy"},
		"replicas=1":                    {Replicas: "1", Policies: "ValidatingAdmissionPolicy"},
		"hostNetwork=true,port=10443":   {Replicas: "1", Policies: "ValidatingAdmissionPolicy"},
		"storage.type=embedded":         {Replicas: "1", Claim: "PersistentVolumeClaim"},
		"etcd.servers={https://a:2379}": {Replicas: "1"},
		"etcd.servers={https://a:2379},storage.type=embedded,replicas=3": {Replicas: "3", DisruptionBudget: "PodDisruptionBudget"},
	} {
		manifests := c.Run(render + values)
		find := func(pattern string) string {
			return append(regexp.MustCompile("(?m)^"+pattern+"$").FindStringSubmatch(manifests), "", "")[1]
		}
		harness.Equal(t, values, rendered{
			find(`  replicas: (\d+)`), find("kind: (PersistentVolumeClaim)"), find("kind: (PodDisruptionBudget)"), find("kind: (ValidatingAdmissionPolicy)"),
		}, want)
	}
}

func TestChartValues(t *testing.T) {
	c := cluster.Parallel(t)
	for values, reason := range map[string]string{
		"replicas=2,storage.type=embedded": "need storage.type=cluster or etcd.servers", "storage.type=disk": "type",
		"hostNetwork=true": "another port", "replica=2": "replica", "defaultExecutor=robot": "defaultExecutor",
	} {
		harness.Contains(t, c.Fails(render+values), reason)
	}
	manifests := c.Run(render + "replicas=3,etcd.servers={https://a:2379,https://b:2379},etcd.tlsSecret=etcd,tls.secret=own,hostNetwork=true,port=10443," +
		"registries.caSecret=ca,registries.credentialsSecret=login,registries.allowed={a.example},deployer.env.A=b,nodeSelector.pool=system")
	harness.Contains(t, manifests, "kind: PodDisruptionBudget", "topologySpreadConstraints", "--etcd-servers=https://a:2379,https://b:2379", "--etcd-keyfile", "--tls-cert-file")
	harness.Equal(t, "has a claim", strings.Contains(manifests, "PersistentVolumeClaim"), false)
	harness.Contains(t, c.Run(render+"serviceMonitor.enabled=true"), "kind: ServiceMonitor")
	harness.Contains(t, c.Run(render+"extraEnv[0].name=GOMEMLIMIT,extraEnv[0].value=1GiB"), "name: CONTAINER_MEMORY_LIMIT", "name: GOMEMLIMIT")

	pod := c.Run(render + "replicas=3,etcd.servers={https://a:2379},etcd.tlsSecret=etcd,tls.secret=own --show-only templates/deployment.yaml")
	c.Run("kubectl label namespace " + c.Namespace + " pod-security.kubernetes.io/warn=restricted")
	harness.Equal(t, "dry run", c.Feed("kubectl create --dry-run=server -f -", pod), "deployment.apps/dc-apiserver created (server dry run)\n")
}
