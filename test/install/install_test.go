//go:build e2e

// Package install upgrades and removes the server, so it runs only on the throwaway cluster of hack/with-cluster.sh.
package install

import (
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// installedCluster also returns the values with which the chart is installed.
func installedCluster(t *testing.T) (_ harness.Cluster, values string) {
	values, kubeconfig := os.Getenv("E2E_CHART_VALUES"), os.Getenv("KUBECONFIG")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if values == "" || err != nil {
		t.Fatalf("run this as: sudo hack/with-cluster.sh make e2e-install (%v)", err)
	}
	return harness.Cluster{Kubeconfig: kubeconfig, Config: config}, values
}

func TestUpgradeAndUninstall(t *testing.T) {
	cluster, values := installedCluster(t)
	app := func(edits ...fixture.Edit) *appsv1.DeploymentConfig {
		return fixture.Config("web", append(edits, fixture.Image(os.Getenv("E2E_IMAGE")))...)
	}
	c := cluster.Case(t)
	system := c.In(localcluster.Namespace)
	const bundle = "kubectl get apiservice v1.apps.openshift.io -o jsonpath={.spec.caBundle}"
	served := func() { c.UntilSucceeds("the API is served", "kubectl get dc") }
	before, pods, published := c.Deploy(app()), c.PodUIDs(""), c.Run(bundle)

	// No revision could stand in for a config that has never been rolled out.
	idle := c.Create(fixture.Config("idle", fixture.Manual))

	// The second move runs the copy pod on a real volume.
	for _, store := range []string{"embedded", "cluster"} {
		system.Run("helm upgrade dc-apiserver ../../artifacts/chart --wait --set logFormat=json,storage.type=" + store + "," + values)
		served()
		harness.Equal(t, "UIDs", []types.UID{c.Get("web").UID, c.Get("idle").UID}, []types.UID{before.UID, idle.UID})
		harness.Equal(t, "caBundle", c.Run(bundle), published)
		harness.Contains(t, system.Run("kubectl logs deployment/dc-apiserver"), `"msg":"Serving securely`)
		saved := system.Run("kubectl exec deployment/dc-apiserver -- apiserver snapshot save")
		harness.Contains(t, system.Feed("kubectl exec -i deployment/dc-apiserver -- apiserver snapshot show", saved), string(idle.UID), string(before.UID))
	}

	doomed := cluster.Case(t)
	doomed.Deploy(app(fixture.Replicas(0)))
	doomed.ApplyPolicy("approvals: 1")
	system.Run("helm uninstall dc-apiserver --wait")
	doomed.Run("kubectl get releasepolicy " + doomed.Namespace)
	doomed.Run("kubectl delete namespace " + doomed.Namespace)
	harness.Equal(t, "pods", c.PodUIDs(""), pods)

	system.Run("helm install dc-apiserver ../../artifacts/chart --wait --set " + values)
	served()
	harness.Equal(t, "UID", c.RolledOut("web", 1).UID, before.UID)
	harness.Equal(t, "pods", c.PodUIDs(""), pods)
}
