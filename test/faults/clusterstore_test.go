package faults

import (
	"path/filepath"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const (
	records  = "records.storage.dc-apiserver.io"
	asServer = " --as=system:serviceaccount:dc-system:dc-apiserver"
)

func TestClusterStore(t *testing.T) {
	t.Parallel()
	start(t).inTurn([]fault{
		{"kill -9 loses no acknowledged write", killDuringWrites},
		{"changes while it is down are noticed", changesWhileDown},
		{"a preview stays out of Services while it is down", previewWhileDown},
		{"a policy from while it is down holds the next rollout", policyWhileDown},
		{"a deletion that is cut short is finished", interruptedDeletion},
		{"adopting many revisions starts no old pod", adoptionAtOnce},
		{"what release 0.2 left is protected and encrypted", objectsOfRelease02},
		{"only the server touches its records", guardedRecords},
		{"a damaged record costs no pod", damagedRecord},
		{"a restore does not roll back", func(r rig) { restoreBackup(r, func() {}) }},
		{"its backup opens on the embedded etcd", backupToEmbedded},
		{"a deleted definition costs no pod", deletedDefinition},
		{"an oversized revision does not stop recovery", func(r rig) { oversizedRevision(r, r.deleteDefinition) }},
		{"an outage of the host fails no rollout", hostOutage},
		{"records of an earlier install replace no etcd", staleRecords},
		{"a missing permission is named", missingPermission},
	})
}

func guardedRecords(r rig) {
	r.Create(fixture.Config("web", fixture.Manual))
	harness.Contains(r, r.Fails("kubectl delete "+records+" --all"), "only dc-apiserver writes its records")
	harness.Contains(r, r.Fails("kubectl delete crd "+records), "holds every DeploymentConfig")

	// An earlier install in this namespace would have left its marker.
	r.Feed("kubectl create -f -"+asServer, `{"apiVersion":"storage.dc-apiserver.io/v1","kind":"Record","metadata":{"name":"progress"},"data":""}`)

	// The namespace controller is refused too, and has to wait for the config's finalizer.
	r.Run(`kubectl patch dc/web --type=merge -p {"metadata":{"finalizers":["example.com/hold"]}}`)
	r.Run("kubectl delete namespace --wait=false " + r.Namespace)
	r.Until("the config is being deleted", func() bool { return r.Get("web").DeletionTimestamp != nil })
	r.Run(`kubectl patch dc/web --type=merge -p {"metadata":{"finalizers":null}}`)
	r.Run("kubectl wait --for=delete --timeout=2m namespace/" + r.Namespace)
}

func damagedRecord(r rig) {
	before, pods := r.Deploy(fixture.Config("web", fixture.Replicas(2))), r.PodUIDs("")
	r.Create(fixture.Config("idle", fixture.Manual))
	damage := func() {
		for _, name := range []string{"web", "idle"} {
			r.Run("kubectl patch " + records + " deploymentconfigs." + name + ` --type=merge -p {"data":"AAAA"}` + asServer)
		}
	}
	for _, fault := range []func(){damage, func() { r.crash(damage) }} {
		fault()
		after := r.RolledOut("web", 1)
		harness.Equal(r, "UID", after.UID, before.UID)
		harness.Equal(r, "spec", after.Spec, before.Spec)
		harness.Equal(r, "configs", r.configNames(), []string{"idle", "web"})
	}
	harness.Contains(r, r.AwaitEvent("Recovered"), "cannot be decoded")
	r.KeepsPods("", pods)
	r.Run("kubectl delete dc/idle")
}

// deleteDefinition goes past the admission policy.
func (r rig) deleteDefinition() {
	r.Run("kubectl delete --ignore-not-found validatingadmissionpolicybindings dc-apiserver-definition")
	r.Until("the definition is deleted", func() bool {
		_, err := r.Try("kubectl delete crd "+records, "")
		return err == nil
	})
}

func deletedDefinition(r rig) {
	before, pods := r.Deploy(fixture.Config("web", fixture.Replicas(2))), r.PodUIDs("")
	r.deleteDefinition()
	r.Until("the server has stopped", func() bool {
		if _, err := r.Configs.Get(r.Context(), "web", metav1.GetOptions{}); apierrors.IsNotFound(err) {
			r.Fatal(err)
		}
		return !r.server.Running()
	})
	harness.Contains(r, r.server.Tail(), records+" was deleted")
	r.crash(func() {})
	harness.Equal(r, "UID", r.RolledOut("web", 1).UID, before.UID)
	r.KeepsPods("", pods)
}

func staleRecords(r rig) {
	outside, err := embedded.Start(r.Context(), filepath.Join(r.cluster.Dir, "outside-etcd"))
	r.Must(err)
	defer outside.Close()
	onEtcd := r
	r.Create(fixture.Config("before", fixture.Manual))
	r.crash(func() {
		onEtcd.server, err = r.cluster.StartServer("on-etcd", r.server.Port, "--etcd-servers="+outside.Endpoint)
		r.Must(err)
		defer onEtcd.server.Kill()
		r.Must(onEtcd.server.Await(r.Context(), r.cluster.Served))
		r.Create(fixture.Config("since", fixture.Manual))
		onEtcd.crash(func() {
			// This is how the first release would have left them.
			r.Run("kubectl annotate --overwrite crd " + records + " dc-apiserver.io/origin=an-earlier-install")
			r.Must(r.Kube.CoordinationV1().Leases(localcluster.Namespace).Delete(r.Context(), "dc-apiserver", metav1.DeleteOptions{}))
		})
		harness.Equal(r, "configs", r.configNames(), []string{"before", "since"})
	})
}

// backupToEmbedded restores into a new cluster, where no revision could stand in for what the backup lacks.
func backupToEmbedded(r rig) {
	r.Feed("kubectl apply --server-side -f -", r.Manifest(fixture.Config("web", fixture.Manual, fixture.Paused(true))))
	before := r.Await("web", "it is observed", func(c *appsv1.DeploymentConfig) bool { return c.Status.ObservedGeneration == c.Generation })
	saved, err := r.snapshotCommand("save", nil)
	r.Must(err)

	other := start(r.T, localcluster.OnEmbeddedEtcd)
	other.Run("kubectl create namespace " + r.Namespace)
	_, err = other.snapshotCommand("restore", saved)
	r.Must(err)
	other.crash(func() {})
	after, err := other.Apps.AppsV1().DeploymentConfigs(r.Namespace).Get(r.Context(), "web", metav1.GetOptions{})
	r.Must(err)
	after.ResourceVersion = before.ResourceVersion
	harness.Equal(r, "config", after, before)
}
