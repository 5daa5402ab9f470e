package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

const abort = appsv1.LifecycleHookFailurePolicyAbort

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

// restoreBackup takes what a store needs for a restore to take effect.
func restoreBackup(r rig, takeEffect func()) {
	r.Create(fixture.Config("idle", fixture.Manual))
	r.Deploy(fixture.Config("changed"))
	r.Deploy(fixture.Config("deleted"))
	saved, err := r.snapshotCommand("save", nil)
	r.Must(err)

	r.Run("kubectl dc delete deleted idle")
	r.Deploy(fixture.Config("added"))
	r.Edit("changed", fixture.Image(fixture.ImageV2))
	r.RolledOut("changed", 2)
	pods := r.PodUIDs("deployment in (changed-2,added-1)")
	for _, damaged := range [][]byte{nil, saved[:len(saved)/2], slices.Concat([]byte("x"), saved[1:])} {
		if _, err := r.snapshotCommand("restore", damaged); err == nil {
			r.Fatalf("a damaged backup of %d bytes was taken", len(damaged))
		}
	}
	_, err = r.snapshotCommand("restore", saved)
	r.Must(err)
	takeEffect()

	harness.Equal(r, "configs", r.configNames(), []string{"added", "changed", "idle"})
	r.StaysAt("changed", 2)
	harness.Equal(r, "pods", r.PodUIDs("deployment in (changed-2,added-1)"), pods)

	shown, err := r.snapshotCommand("show "+r.Namespace+"/deleted", saved)
	r.Must(err)
	r.Feed("kubectl create -f -", string(shown))
	r.RolledOut("deleted", 1)
	_, err = r.snapshotCommand("show "+r.Namespace+"/added", saved)
	harness.Contains(r, fmt.Sprint(err), "no config", "/added")
}

// inflate adds containers to the encoded config, each of which its defaults make many times as large.
func inflate(r *revision.Revision) {
	encoded := r.Annotations[revision.EncodedConfigAnnotation]
	r.Annotations[revision.EncodedConfigAnnotation] = strings.Replace(encoded, `"containers":[`, `"containers":[`+strings.Repeat("{},", 15000), 1)
}

// oversizedRevision takes what makes a store lose its configs while the server is down.
func oversizedRevision(r rig, wipe func()) {
	sound, pods := r.Deploy(fixture.Config("sound")), r.PodUIDs("")
	r.Deploy(fixture.Config("bad"))
	pods = append(r.PodUIDs("app=bad"), pods...)
	r.crash(func() {
		r.EditRevision("bad-1", inflate)
		wipe()
	})
	harness.Equal(r, "UID", r.Get("sound").UID, sound.UID)
	harness.Contains(r, r.AwaitEvent("RecoverySkipped"), "bad-1", "Its pods keep running")
	r.KeepsPods("", pods)
	r.Create(fixture.Config("bad"))
	r.Until("the applied config has adopted its revision", func() bool { return metav1.IsControlledBy(r.Revision("bad-1"), r.Get("bad")) })
}
