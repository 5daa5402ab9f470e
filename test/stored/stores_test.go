package stored

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

// upgrade is a cluster that has the recorded namespace, and no server yet.
type upgrade struct {
	*harness.Case
	from      release.Release
	recording Recording
	cluster   *localcluster.Cluster
	port      int
	dataDir   string
	// recreateObjects gives it the recorded revisions and pods.
	recreateObjects func()
}

// firstRoutes are the ways from the data of 0.1.0 to a current server.
var firstRoutes = map[string]func(upgrade){
	"data folder on the embedded etcd": func(u upgrade) {
		u.recreateObjects()
		u.unpackDataDir()
		u.startServer()
	},
	"snapshot on the embedded etcd": func(u upgrade) {
		u.recreateObjects()
		u.restoreSnapshot()
		u.startServer()
	},
	"data folder to the cluster store": func(u upgrade) {
		u.recreateObjects()
		u.unpackDataDir()
		kubeconfig, err := u.cluster.ServerKubeconfig(u.Context(), "copy")
		u.Must(err)
		run(u.Case, current(u.Case, "apiserver", "copy-volume", "--data-dir="+u.dataDir, "--kubeconfig="+kubeconfig, "--deployer-image=dc-apiserver"))
		u.startServer(localcluster.OnClusterStore)
	},
	"snapshot to the cluster store": func(u upgrade) {
		u.startServer(localcluster.OnClusterStore)
		u.restoreSnapshot()
		u.recreateObjects()
	},
}

func (u upgrade) unpackDataDir() {
	run(u.Case, exec.CommandContext(u.Context(), "tar", "-xzf", testdata(u.from, DataDirFile), "-C", u.dataDir))
}

func (u upgrade) restoreSnapshot() {
	restore := current(u.Case, "apiserver", "snapshot", "restore", "--data-dir="+u.dataDir)
	restore.Stdin = bytes.NewReader(unzipped(u.T, u.from, SnapshotFile))
	run(u.Case, restore)
}

func (u upgrade) startServer(args ...string) {
	server, err := u.cluster.StartServer("dc-apiserver", u.port, append(args, "--data-dir="+u.dataDir)...)
	u.Must(err)
	u.Cleanup(func() {
		if server.Kill(); u.Failed() {
			u.Logf("the end of the server's log:\n%s", server.Tail())
		}
	})
	u.Must(server.Await(u.Context(), u.cluster.Served))
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	for name, serve := range firstRoutes {
		t.Run(name, func(t *testing.T) { testUpgrade(t, release.First, firstOutcomes, serve) })
	}
}

func TestUpgradeFromTheSecondRelease(t *testing.T) {
	testUpgrade(t, release.Second, secondOutcomes, fromRecords)
}

// testUpgrade gives a release's data to a current server, on a control plane that all of the release's configs share.
// The server must serve them unchanged, leave them where they are, and then take each to its outcome.
func testUpgrade(t *testing.T, from release.Release, outcomes map[string]outcome, serve func(upgrade)) {
	t.Parallel()
	recording := readRecording(t, from)
	harness.Equal(t, "number of recorded configs", len(recording.Configs), len(outcomes))
	cluster, err := localcluster.Start(t.Context(), localcluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	c, port := inNamespace(t, cluster), localcluster.FreePort()
	c.Must(cluster.Install(t.Context(), port))
	c.OK(c.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}, metav1.CreateOptions{}))

	var before host
	startControllers := holdLease(c, recording)
	serve(upgrade{Case: c, from: from, recording: recording, cluster: cluster, port: port, dataDir: t.TempDir(), recreateObjects: func() {
		recreateObjects(c, recording)
		before = readHost(c)
	}})
	expectServed(c, Configs, recording.Configs)

	expectNothingMoves(c, startControllers)
	for _, config := range recording.Configs {
		t.Run(config.GetName(), func(t *testing.T) {
			t.Parallel()
			want, known := outcomes[config.GetName()]
			if !known {
				t.Fatal("this recorded config has no outcome")
			}
			expectOutcome(inNamespace(t, cluster), config.GetName(), want, before)
		})
	}
}

// expectServed compares everything but the resource version, which belongs to the store.
func expectServed(c *harness.Case, resource schema.GroupVersionResource, want []unstructured.Unstructured) {
	if len(want) == 0 {
		c.Fatalf("the recording has no %s", resource.Resource)
	}
	served, err := List(c.Context(), c.Config, resource)
	c.Must(err)
	harness.Equal(c, "number of "+resource.Resource, len(served), len(want))
	for i, recorded := range want {
		served[i].SetResourceVersion(recorded.GetResourceVersion())
		harness.Equal(c, recorded.GetKind()+" "+recorded.GetName(), served[i].Object, recorded.Object)
	}
}

// holdLease keeps the controllers from starting, so that the configs can be read before anything writes to them.
func holdLease(c *harness.Case, recording Recording) (startControllers func()) {
	leases := c.Kube.CoordinationV1().Leases(localcluster.Namespace)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: LeaseName},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("test"), LeaseDurationSeconds: new(int32(3600))},
	}
	if recording.ClusterStore != nil {
		lease.Annotations = recording.ClusterStore.LeaseAnnotations
	}
	c.OK(leases.Create(c.Context(), lease, metav1.CreateOptions{}))
	return func() {
		c.OK(leases.Patch(c.Context(), LeaseName, types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`), metav1.PatchOptions{}))
	}
}

// inNamespace is a case in the recorded namespace, where harness.Cluster.Case would make one with a random name.
func inNamespace(t *testing.T, cluster *localcluster.Cluster) *harness.Case {
	kube, apps := kubernetes.NewForConfigOrDie(cluster.Config), versioned.NewForConfigOrDie(cluster.Config)
	return &harness.Case{
		T: t, Cluster: harness.Cluster{Kubeconfig: cluster.Kubeconfig, Config: cluster.Config}, Namespace: Namespace, Kube: kube, Apps: apps,
		Configs: apps.AppsV1().DeploymentConfigs(Namespace), Pods: kube.CoreV1().Pods(Namespace), RCs: kube.CoreV1().ReplicationControllers(Namespace),
	}
}

// current is one of the working tree's commands.
func current(c *harness.Case, program string, args ...string) *exec.Cmd {
	bin, err := localcluster.Build()
	c.Must(err)
	ctx, cancel := context.WithTimeout(c.Context(), 2*time.Minute)
	c.Cleanup(cancel)
	return exec.CommandContext(ctx, filepath.Join(bin, program), args...)
}

// run returns what the command printed on both streams.
func run(c *harness.Case, command *exec.Cmd) string {
	c.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		c.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}
