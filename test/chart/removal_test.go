package chart

import (
	"path/filepath"
	"testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/etcd"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestRemovalFinishesAndCostsNoPod(t *testing.T) {
	r := start(t)
	outside, err := etcd.Start(t.Context(), filepath.Join(r.node.Dir, "outside-etcd"))
	r.Must(err)
	t.Cleanup(outside.Close)
	const (
		manifest        = " -f ../../artifacts/install.yaml"
		deleteNamespace = "kubectl delete namespace " + localcluster.Namespace
		// One replica and no shutdown delay, to save time.
		install = "helm install dc-apiserver " + currentChart + " --create-namespace --set replicas=1,extraArgs={--shutdown-delay-duration=0s},"
	)
	var web *appsv1.DeploymentConfig
	// The manifest has objects in two namespaces.
	anywhere := *r.Case
	anywhere.Namespace = ""
	for _, c := range []struct {
		name            string
		in              *harness.Case
		install, remove string
	}{
		{"the manifest", &anywhere, "kubectl apply" + manifest, "kubectl delete --ignore-not-found" + manifest},
		{"the namespace of the cluster store", r.system, install + "storage.type=cluster", deleteNamespace},
		{"the namespace of the embedded etcd", r.system, install + "storage.type=embedded", deleteNamespace},
		{"the namespace of an outside etcd", r.system, install + "etcd.servers={" + outside.Endpoint + "}", deleteNamespace},
	} {
		t.Log("deleting " + c.name)
		c.in.Run(c.install)
		r.awaitServer()
		if web == nil {
			// This returns once the garbage collector watches configs. Until then it takes a 404 for a deleted owner.
			r.Create(fixture.Config("probe", fixture.Manual))
			r.Run("kubectl delete dc/probe --cascade=orphan")
			// It would look an earlier revision's owner up again, at some time after a back-off.
			web = r.Deploy(fixture.Config("web"))
		}
		harness.Equal(t, "UID", r.RolledOut("web", 1).UID, web.UID)
		pods, other := r.PodUIDs(""), r.Cluster.Case(t)
		other.Deploy(fixture.Config("web"))

		c.in.Run(c.remove)
		other.Run("kubectl delete namespace " + other.Namespace)
		harness.Equal(t, "pods", r.PodUIDs(""), pods)
	}
}
