package faults

import (
	"net/http"
	"os"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestEmbeddedEtcd(t *testing.T) {
	t.Parallel()
	start(t, localcluster.OnEmbeddedEtcd).inTurn([]fault{
		{"kill -9 loses no acknowledged write", killDuringWrites},
		{"a deletion that is cut short is finished", interruptedDeletion},
		{"a collected revision is rebuilt into a lost store", collectedAndLost},
		{"a lost store costs no pod", lostStore},
		{"a volume restored from a copy costs no pod", volumeFromCopy},
		{"a restore does not roll back", func(r rig) {
			restoreBackup(r, func() {
				version := r.Get("changed").ResourceVersion
				r.crash(func() {})
				r.expectRelist(version)
			})
		}},
		{"an oversized revision does not stop recovery", func(r rig) { oversizedRevision(r, r.wipeVolume) }},
		{"configs do not outlive their namespace", namespaceDeletedWhileUninstalled},
	})
}

func (r rig) wipeVolume() { r.Must(os.RemoveAll(r.server.DataDir)) }

func lostStore(r rig) {
	r.Deploy(fixture.Config("orphaned"))
	r.Run("kubectl delete dc/orphaned --cascade=orphan")
	r.Deploy(fixture.Config("web"))
	r.Edit("web", fixture.Version(2))
	r.RolledOut("web", 2)
	r.Edit("web", fixture.Replicas(3))
	before, pods := r.RolledOut("web", 2), r.PodUIDs("deployment=web-2")

	r.crash(r.wipeVolume)
	after := r.RolledOut("web", 2)
	harness.Equal(r, "UID", after.UID, before.UID)
	harness.Equal(r, "spec", after.Spec, before.Spec)
	harness.Contains(r, r.AwaitEvent("Recovered"), "web-2 with 3 replicas")
	r.expectRelist(before.ResourceVersion)
	_, err := r.Configs.Get(r.Context(), "orphaned", metav1.GetOptions{})
	harness.Refused(r, err, http.StatusNotFound)
	r.KeepsPods("deployment=web-2", pods)
	r.Feed("kubectl apply --server-side -f -", r.Manifest(fixture.Config("web", fixture.Image(fixture.ImageV2))))
	r.RolledOut("web", 3)
}

func volumeFromCopy(r rig) {
	backup := r.TempDir()
	copyVolume := func() { r.crash(func() { r.Must(os.CopyFS(backup, os.DirFS(r.server.DataDir))) }) }
	restoreVolume := func() {
		r.server.Signal(syscall.SIGTERM)
		r.crash(func() {
			r.wipeVolume()
			r.Must(os.CopyFS(r.server.DataDir, os.DirFS(backup)))
		})
	}
	storeGoesBack(r.Case, copyVolume, restoreVolume)

	// No revision is newer than this copy, so only the checkpoint shows that it is behind.
	backup = r.TempDir()
	copyVolume()
	r.Edit("new", fixture.Replicas(3))
	r.RolledOut("new", 1)
	restoreVolume()
	harness.Equal(r, "replicas", r.Get("new").Spec.Replicas, 3)

	// The copy's form of this config is all there is, and it must not roll out.
	r.Edit("new", fixture.Version(2))
	r.RolledOut("new", 2)
	pods := r.PodUIDs("deployment=new-2")
	r.EditRevision("new-2", inflate)
	restoreVolume()
	harness.Contains(r, r.AwaitEvent("RecoverySkipped"), "new-2", "resume it")
	r.StaysAt("new", 2)
	r.KeepsPods("deployment=new-2", pods)
}

// storeGoesBack changes configs between the backup of an etcd and its restore, of which nobody tells the server.
func storeGoesBack(c *harness.Case, backUp, restore func()) {
	c.Deploy(fixture.Config("old"))
	c.Deploy(fixture.Config("deleted"))
	backUp()
	c.Run("kubectl dc delete deleted")
	c.Edit("old", fixture.Version(2))
	c.RolledOut("old", 2)
	added, pods := c.Deploy(fixture.Config("new")), c.PodUIDs("deployment in (old-2,new-1)")
	restore()
	harness.Equal(c, "UID", c.Get("new").UID, added.UID)
	harness.Equal(c, "version", c.Get("old").Status.LatestVersion, 2)
	_, err := c.Configs.Get(c.Context(), "deleted", metav1.GetOptions{})
	harness.Refused(c, err, http.StatusNotFound)
	c.KeepsPods("deployment in (old-2,new-1)", pods)
}

func namespaceDeletedWhileUninstalled(r rig) {
	r.Deploy(fixture.Config("rolled-out"))
	r.Create(fixture.Config("idle", fixture.Manual))
	r.crash(func() {
		service := r.Run("kubectl get apiservice v1.apps.openshift.io -o yaml")
		r.Run("kubectl delete apiservice v1.apps.openshift.io")
		r.Run("kubectl delete namespace " + r.Namespace)
		r.OK(r.Kube.CoreV1().Namespaces().Create(r.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}}, metav1.CreateOptions{}))
		r.Feed("kubectl create -f -", service)
	})
	harness.Equal(r, "configs", r.configNames(), []string{})
}
