// Package faults kills real processes and wipes real disks, each test on a control plane of its own.
package faults

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	certutil "k8s.io/client-go/util/cert"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

const abort = appsv1.LifecycleHookFailurePolicyAbort

// rig is a case on a cluster that the test may break.
type rig struct {
	*harness.Case
	cluster *localcluster.Cluster
	server  *localcluster.Server
}

func start(t *testing.T, serverArgs ...string) rig {
	cluster, server, err := localcluster.StartWithServer(t.Context(), localcluster.Options{}, serverArgs...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the end of the server's log:\n%s", server.Tail())
		}
	})
	return rig{harness.Cluster{Kubeconfig: cluster.Kubeconfig, Config: cluster.Config}.Case(t), cluster, server}
}

func (r rig) in(t *testing.T) rig { return rig{r.Cluster.Case(t), r.cluster, r.server} }

// crash kills the server, lets something happen while it is down, and starts it again.
func (r rig) crash(meanwhile func()) {
	r.Helper()
	r.server.Kill()
	meanwhile()
	r.Must(r.server.Start())
	r.Must(r.server.Await(r.Context(), r.cluster.Served))
}

func (r rig) snapshot(verb string, input []byte) ([]byte, error) {
	command := exec.CommandContext(r.Context(), r.server.Path, "snapshot", verb, "--data-dir", r.server.DataDir)
	command.Stdin = bytes.NewReader(input)
	return command.Output()
}

// expectRelist checks that a watch from this resource version is told to list again.
func (r rig) expectRelist(version string) {
	r.Helper()
	changes, err := r.Configs.Watch(r.Context(), metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(20))})
	if err == nil {
		defer changes.Stop()
		err = apierrors.FromObject((<-changes.ResultChan()).Object)
	}
	harness.Refused(r, err, http.StatusGone)
}

func TestEmbeddedEtcd(t *testing.T) {
	shared := start(t)
	for _, test := range []struct {
		name string
		run  func(rig)
	}{
		{"kill -9 loses no acknowledged write", killDuringWrites},
		{"changes while it is down are noticed", changesWhileDown},
		{"a lost store costs no pod", lostStore},
		{"a restore does not roll back", restoreSnapshot},
		{"an outage of the host fails no rollout", hostOutage},
		{"a missing permission is named", missingPermission},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(shared.in(t)) })
	}
}

func killDuringWrites(r rig) {
	var (
		acknowledged sync.Map
		count        atomic.Int64
	)
	for round := range 3 {
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := 0; ; i++ {
					created, err := r.Configs.Create(r.Context(), fixture.Config(fmt.Sprint("c", round, "-", writer, "-", i), fixture.Manual), metav1.CreateOptions{})
					if err != nil {
						return
					}
					acknowledged.Store(created.Name, created.UID)
					count.Add(1)
				}
			})
		}
		r.Until("writes are under way", func() bool { return count.Load() > int64(50*(round+1)) })
		r.crash(writers.Wait)
	}
	for name, uid := range acknowledged.Range {
		harness.Equal(r, "UID", r.Get(name.(string)).UID, uid.(types.UID))
	}
}

func changesWhileDown(r rig) {
	r.Run("kubectl create configmap settings --from-literal=A=1")
	r.Deploy(fixture.Config("reloads", fixture.Annotated(extension.ReloadAnnotation, "true"), fixture.Container(func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
	})))
	r.Await("reloads", "its sources are on record", func(c *appsv1.DeploymentConfig) bool { return c.Annotations[extension.ReloadStateAnnotation] != "" })
	r.Create(fixture.Config("hooked", fixture.Hook("pre", abort, "sleep")))
	hook := r.Pod("hooked-1-hook-pre", corev1.PodRunning)
	r.crash(func() {
		r.Must(simnode.Finish(r.Context(), r.Kube, hook, 0))
		r.OK(r.Kube.CoreV1().ConfigMaps(r.Namespace).Patch(r.Context(), "settings", types.MergePatchType, []byte(`{"data":{"A":"2"}}`), metav1.PatchOptions{}))
	})
	r.RolledOut("reloads", 2)
	r.RolledOut("hooked", 1)
	harness.Equal(r, "hook pods", r.PodUIDs(revision.HelperLabel), []types.UID{hook.UID})
}

func lostStore(r rig) {
	r.Deploy(fixture.Config("orphaned"))
	r.Run("kubectl delete dc/orphaned --cascade=orphan")
	r.Deploy(fixture.Config("web"))
	r.Edit("web", fixture.Version(2))
	r.RolledOut("web", 2)
	r.Edit("web", fixture.Replicas(3))
	before, pods := r.RolledOut("web", 2), r.PodUIDs("deployment=web-2")

	r.crash(func() { r.Must(os.RemoveAll(r.server.DataDir)) })
	after := r.RolledOut("web", 2)
	harness.Equal(r, "UID", after.UID, before.UID)
	harness.Equal(r, "spec", after.Spec, before.Spec)
	harness.Contains(r, r.AwaitEvent("Recovered"), "web-2 with 3 replicas")
	r.expectRelist(before.ResourceVersion)
	_, err := r.Configs.Get(r.Context(), "orphaned", metav1.GetOptions{})
	harness.Refused(r, err, http.StatusNotFound)
	r.Holds("its pods stay", 10*time.Second, func() bool { return slices.Equal(r.PodUIDs("deployment=web-2"), pods) })
	r.Feed("kubectl apply --server-side -f -", r.Manifest(fixture.Config("web", fixture.Image(fixture.ImageV2))))
	r.RolledOut("web", 3)
}

func restoreSnapshot(r rig) {
	r.Create(fixture.Config("idle", fixture.Manual))
	r.Deploy(fixture.Config("changed"))
	r.Deploy(fixture.Config("deleted"))
	saved, err := r.snapshot("save", nil)
	r.Must(err)

	r.Run("kubectl dc delete deleted idle")
	r.Deploy(fixture.Config("added"))
	r.Edit("changed", fixture.Image(fixture.ImageV2))
	version, pods := r.RolledOut("changed", 2).ResourceVersion, r.PodUIDs("deployment in (changed-2,added-1)")
	for _, damaged := range [][]byte{nil, saved[:len(saved)/2], slices.Concat([]byte("x"), saved[1:])} {
		if _, err := r.snapshot("restore", damaged); err == nil {
			r.Fatalf("a damaged snapshot of %d bytes was taken", len(damaged))
		}
	}
	_, err = r.snapshot("restore", saved)
	r.Must(err)
	r.crash(func() {})

	harness.Equal(r, "configs", strings.Fields(r.Run("kubectl get dc -o jsonpath={..metadata.name}")), []string{"added", "changed", "idle"})
	r.expectRelist(version)
	r.StaysAt("changed", 2)
	harness.Equal(r, "pods", r.PodUIDs("deployment in (changed-2,added-1)"), pods)
}

func hostOutage(r rig) {
	r.Deploy(fixture.Config("web", fixture.Replicas(3), fixture.Bounds("1", "0"), fixture.Timeout(25)))
	r.Edit("web", fixture.Version(2), fixture.MinReady(2))
	r.Phase("web-2", revision.Running)
	r.cluster.APIServer.Kill()
	time.Sleep(26 * time.Second)
	r.Must(r.cluster.APIServer.Start())
	r.Must(r.cluster.APIServer.Await(r.Context(), r.cluster.HostReady))
	r.RolledOut("web", 2)
}

func missingPermission(r rig) {
	r.Run(`kubectl patch clusterrole dc-apiserver --type=json -p [{"op":"replace","path":"/rules/0/verbs","value":["get","list","watch","create"]}]`)
	r.server.Kill()
	r.Must(r.server.Start())
	harness.Contains(r, fmt.Sprint(r.server.Await(r.Context(), r.cluster.Served)), "lacks permissions", "delete replicationcontrollers, update replicationcontrollers")
}

func TestCertificatesRenewWithNoFailedRequest(t *testing.T) {
	r := start(t, "--certificate-lifetime=15s")
	served := sets.New[string]()
	secrets := r.Kube.CoreV1().Secrets(localcluster.Namespace)
	r.Until("the third certificate is served", func() bool {
		r.OK(r.Configs.List(r.Context(), metav1.ListOptions{}))
		// The host keeps its connections, so a new one shows what a restarted host would find.
		roots, err := certutil.NewPoolFromBytes(r.PublishedCAs())
		r.Must(err)
		connection, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", r.server.Port), &tls.Config{RootCAs: roots, ServerName: harness.ServerName})
		r.Must(err)
		defer connection.Close()
		return served.Insert(connection.ConnectionState().PeerCertificates[0].SerialNumber.String()).Len() > 3
	})
	r.OK(secrets.Get(r.Context(), certificate.SecretName, metav1.GetOptions{}))
}
