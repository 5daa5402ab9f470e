package chart

import (
	"fmt"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestRemovalFinishesAndCostsNoPod(t *testing.T) {
	r := start(t)
	outside, err := embedded.Start(t.Context(), filepath.Join(r.node.Dir, "outside-etcd"))
	r.Must(err)
	t.Cleanup(outside.Close)
	const (
		manifest         = " -f ../../artifacts/install.yaml"
		deleteNamespace  = "kubectl delete namespace " + localcluster.Namespace
		uidsOfConfigMaps = "kubectl get configmaps -o jsonpath={.items[*].metadata.uid}"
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
			r.Run("kubectl create configmap settings")
			web = r.Deploy(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
		}
		r.Until("the revision has its controller", func() bool { return metav1.IsControlledBy(r.Revision("web-1"), web) })
		harness.Equal(t, "UID", r.RolledOut("web", 1).UID, web.UID)
		pods, other := r.PodUIDs(""), r.Cluster.Case(t)
		other.Deploy(fixture.Config("web"))

		// This returns once the garbage collector knows the API. It goes on doing so for up to 30 seconds after the removal.
		r.Create(fixture.Config("probe", fixture.Manual))
		r.Run("kubectl delete dc/probe --cascade=orphan")
		configMaps := r.Run(uidsOfConfigMaps)

		c.in.Run(c.remove)
		r.haveCollectorLookUp("rc/web-1", "configmap/"+r.Revision("web-1").Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name)
		other.Run("kubectl delete namespace " + other.Namespace)
		harness.Equal(t, "pods", r.PodUIDs(""), pods)
		harness.Equal(t, "ConfigMaps", r.Run(uidsOfConfigMaps), configMaps)
	}
}

// haveCollectorLookUp has the garbage collector look up all owners of these objects now, as it otherwise does at a
// moment of its own choosing. It does so when an object gains an owner that does not exist.
func (r rig) haveCollectorLookUp(objects ...string) {
	for _, object := range objects {
		r.Run(fmt.Sprintf(`kubectl patch %s --type=json -p [{"op":"add","path":"/metadata/ownerReferences/-","value":{"apiVersion":"v1","kind":"ConfigMap","name":"none","uid":%q}}]`,
			object, uuid.NewUUID()))
	}
}
