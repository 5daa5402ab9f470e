package chart

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/processnode"
	"github.com/dc-apiserver/dc-apiserver/test/release"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func TestUpgradeFromTheFirstReleaseAndBack(t *testing.T) {
	r := start(t)
	source, err := release.First.Source(t.Context())
	r.Must(err)
	r.helm("install dc-apiserver " + filepath.Join(source, "artifacts", "chart") + " --create-namespace --set image.tag=" + firstTag)
	firstServer := r.node.Endpoints()[0]
	hook, bloated := r.fill(), r.Create(bloatedConfig())
	harness.Equal(t, "manager of the large field", bloated.ManagedFields[0].Manager, "bloat")
	before, pods := r.idleConfigs(), r.PodUIDs("")

	stopWriting := r.keepWriting()
	r.system.Run("helm upgrade dc-apiserver " + currentChart + " --set image.tag=current")
	r.Until("a copy pod has started", func() bool { return len(r.copyPods()) > 0 })
	harness.Equal(t, "the first release runs beside the copy", firstServer.Running(), false)
	volume := r.checksums(filepath.Join(firstServer.DataDir, "etcd"))
	r.killDuringCopy()
	r.awaitServer()
	stopWriting()
	harness.Equal(t, "configs after the upgrade", r.idleConfigs(), before)
	harness.Equal(t, "UID of a config with too many managed fields", r.Get(bloated.Name).UID, bloated.UID)
	harness.Equal(t, "the old data", r.checksums(filepath.Join(firstServer.DataDir, "etcd")), volume)
	r.KeepsPods("", pods)

	r.Must(simnode.Finish(t.Context(), r.Kube, hook, 0))
	r.RolledOut("hooked", 1)
	r.Run("kubectl dc resume gated")
	r.RolledOut("gated", 2)

	// The volume lacks all of this.
	r.Deploy(fixture.Config("idle-since"))
	r.Create(fixture.Config("idle-never-rolled-out", fixture.Manual))
	r.Run("kubectl delete dc/idle-0")
	before = r.idleConfigs()
	r.helm("upgrade dc-apiserver " + currentChart + " --set image.tag=current,storage.type=embedded")
	r.helm("rollback dc-apiserver 1")
	harness.Equal(t, "program", r.node.Endpoints()[0].Path, firstServer.Path)
	harness.Equal(t, "configs after the rollback", r.idleConfigs(), before)

	// Now the records lack this.
	r.Create(fixture.Config("idle-after-rollback", fixture.Manual))
	r.Run("kubectl delete dc/idle-1")
	before = r.idleConfigs()
	r.helm("upgrade dc-apiserver " + currentChart + " --set image.tag=current")
	harness.Equal(t, "configs after the second upgrade", r.idleConfigs(), before)

	// The first release starts on a volume that lacks this config, and has stopped by the time of the next upgrade.
	r.Deploy(fixture.Config("only-in-records"))
	pods = r.PodUIDs("deployment")
	r.helm("rollback dc-apiserver 1")
	r.RolledOut("only-in-records", 1)
	r.KeepsPods("deployment", pods)
	unmarked, pods := r.Deploy(fixture.Config("unmarked")), r.PodUIDs("deployment")
	r.system.Run("kubectl scale deployment/dc-apiserver --replicas=0")
	r.Until("no server runs", func() bool { return !slices.ContainsFunc(r.node.Pods(), (*processnode.Pod).Running) })
	r.helm("upgrade dc-apiserver " + currentChart + " --force-conflicts --set image.tag=current")
	harness.Equal(t, "UID", r.Get("unmarked").UID, unmarked.UID)
	r.KeepsPods("deployment", pods)
}

// bloatedConfig just fits an etcd. Its managed fields hardly compress, so in base64 they fit no record.
func bloatedConfig() *appsv1.DeploymentConfig {
	const symbols = "!#$%()*+,-./0123456789:;=?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[]^_abcdefghijklmnopqrstuvwxyz{|}~"
	random, name := rand.New(rand.NewPCG(1, 1)), make([]byte, 1480<<10)
	for i := range name {
		name[i] = symbols[random.IntN(len(symbols))]
	}
	return fixture.Config("bloated", fixture.Manual, func(config *appsv1.DeploymentConfig) {
		config.ManagedFields = []metav1.ManagedFieldsEntry{{
			Manager: "bloat", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: appsv1.SchemeGroupVersion.String(),
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:` + string(name) + `":{}}`),
		}}
	})
}

// fill stores enough configs to make the copy take a while, and leaves two rollouts unfinished. It returns the hook pod of one.
func (r rig) fill() *corev1.Pod {
	for i := range 100 {
		r.Create(fixture.Config(fmt.Sprint("idle-", i), fixture.Manual))
	}
	r.Feed("kubectl apply --server-side -f -", r.Manifest(fixture.Config("idle-applied", fixture.Manual, fixture.Paused(true))))
	r.Deploy(fixture.Config("idle-rolled-out", fixture.Replicas(2)))
	r.Create(fixture.Config("counter", fixture.Manual))
	r.Deploy(fixture.Config("gated", fixture.Replicas(2), fixture.Annotated(extension.PauseAtAnnotation, "1")))
	r.Edit("gated", fixture.Version(2))
	r.Await("gated", "it waits at its gate", func(config *appsv1.DeploymentConfig) bool { return config.Spec.Paused })
	r.Create(fixture.Config("hooked", fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyAbort, "sleep")))
	return r.Pod("hooked-1-hook-pre", corev1.PodRunning)
}

// idleConfigs returns the configs that no controller has reason to write, less their resource versions.
func (r rig) idleConfigs() (idle []appsv1.DeploymentConfig) {
	r.Until("every config is observed", func() bool {
		list, err := r.Configs.List(r.Context(), metav1.ListOptions{})
		r.Must(err)
		idle = slices.DeleteFunc(list.Items, func(config appsv1.DeploymentConfig) bool { return !strings.HasPrefix(config.Name, "idle-") })
		return !slices.ContainsFunc(idle, func(config appsv1.DeploymentConfig) bool { return config.Status.ObservedGeneration < config.Generation })
	})
	for i := range idle {
		idle[i].ResourceVersion = ""
	}
	return idle
}

// keepWriting fails the test if a server says that the config is gone, or has lost a write that one acknowledged.
func (r rig) keepWriting() (stop func()) {
	acknowledged := 0
	return r.repeat(func(count int) error {
		config, err := r.Configs.Get(r.Context(), "counter", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return err
		}
		if stored, _ := strconv.Atoi(config.Annotations[countAnnotation]); err == nil && stored < acknowledged {
			return fmt.Errorf("write %d was acknowledged, and %d is stored", acknowledged, stored)
		}
		if _, err := r.writeCount(r.Configs, count); err == nil {
			acknowledged = count
		}
		return nil
	})
}

func (r rig) copyPods() []*processnode.Pod {
	return slices.DeleteFunc(r.node.Pods(), func(pod *processnode.Pod) bool { return pod.Name != "dc-apiserver-copy" })
}

// killDuringCopy kills the servers and the copy pod while records are being written, and again when the next copy has ended.
func (r rig) killDuringCopy() {
	r.Until("the copy has written a record", func() bool {
		list, err := r.Kube.Discovery().RESTClient().Get().AbsPath("/apis/storage.dc-apiserver.io/v1/namespaces", r.Namespace, "records").DoRaw(r.Context())
		return err == nil && strings.Contains(string(list), "deploymentconfigs.")
	})
	r.node.KillAll()
	r.Until("a copy has succeeded", func() bool {
		return slices.ContainsFunc(r.copyPods(), func(pod *processnode.Pod) bool { return !pod.Running() && pod.ExitCode() == 0 })
	})
	r.node.KillAll()
}

func (r rig) checksums(dir string) map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	r.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(content)
		return err
	}))
	return sums
}
