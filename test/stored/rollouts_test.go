package stored

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

// missedReload is the config whose Secret changes while no controller runs.
const missedReload = "reload-missed"

// host holds the revisions and the pods of each config.
type host struct {
	revisions map[string]revision.List
	pods      map[string][]corev1.Pod
}

func readHost(c *harness.Case) host {
	h := host{revisions: map[string]revision.List{}, pods: map[string][]corev1.Pod{}}
	rcs, err := c.RCs.List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	for _, rc := range rcs.Items {
		r := revision.From(&rc)
		h.revisions[r.ConfigName] = append(h.revisions[r.ConfigName], r)
	}
	pods, err := c.Pods.List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	for _, pod := range pods.Items {
		name := pod.Annotations[revision.ConfigAnnotation]
		h.pods[name] = append(h.pods[name], pod)
	}
	return h
}

func stateOf(c *harness.Case, r *revision.Revision) revision.State {
	c.Helper()
	state, err := r.State()
	c.Must(err)
	return state
}

// position is what changes when a config's rollout starts, moves or ends.
type position struct {
	Generation, LatestVersion int64
	Annotations               map[string]string
	Progressing               string
	Revisions                 []revisionPosition
	Pods                      []types.UID
}

type revisionPosition struct {
	Size  int
	Phase revision.Phase
	Stage string
}

func positions(c *harness.Case) map[string]position {
	configs, err := c.Configs.List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	h, all := readHost(c), map[string]position{}
	for _, config := range configs.Items {
		p := position{
			Generation: config.Generation, LatestVersion: config.Status.LatestVersion, Annotations: config.Annotations,
			Progressing: config.Status.Condition(appsv1.DeploymentProgressing).Reason,
		}
		for _, r := range h.revisions[config.Name] {
			p.Revisions = append(p.Revisions, revisionPosition{Size: r.Size(), Phase: r.Phase(), Stage: stateOf(c, r).Stage})
		}
		for _, pod := range h.pods[config.Name] {
			p.Pods = append(p.Pods, pod.UID)
		}
		all[config.Name] = p
	}
	delete(all, missedReload)
	return all
}

// expectNothingMoves checks that the controllers leave every config where the release left it.
// The one rollout that is due shows that they run, and that they compare the release's digests.
func expectNothingMoves(c *harness.Case, startControllers func()) {
	before := positions(c)
	changeSecret(c, missedReload)
	startControllers()
	c.RolledOut(missedReload, 2)
	time.Sleep(2 * time.Second)
	harness.Equal(c, "positions", positions(c), before)
}

func expectOutcome(c *harness.Case, name string, before host) {
	want, known := outcomes[name]
	if !known {
		c.Fatalf("the recorded config %s has no outcome", name)
	}
	var recorded revision.State
	if r := before.revisions[name].Newest(); r != nil && r.Phase().Active() {
		recorded = stateOf(c, r)
	}
	harness.Equal(c, "recorded stage", recorded.Stage, want.stage)

	if want.action != nil {
		want.action(c, name)
	}
	after := awaitEnd(c, name, want)
	latest := after.revisions[name].Newest()
	state := stateOf(c, latest)
	harness.Equal(c, "hooks that ran", hooksRun(latest, state), want.hooks)
	if want.stage != "" {
		harness.Equal(c, "start of the rollout", state.StartedAt, recorded.StartedAt)
		harness.Equal(c, "start of the log", state.Log[:min(len(state.Log), len(recorded.Log))], recorded.Log)
		harness.Equal(c, "ignored hooks", state.IgnoredHooks, recorded.IgnoredHooks)
	}

	serving, remaining := after.revisions[name].Get(want.serving), sets.New[types.UID]()
	for _, pod := range after.pods[name] {
		remaining.Insert(pod.UID)
	}
	for _, pod := range before.pods[name] {
		if (serving.Runs(&pod) || latest.HasHelper(&pod)) && !remaining.Has(pod.UID) {
			c.Errorf("pod %s was deleted or replaced", pod.Name)
		}
	}
}

// awaitEnd unblocks the config's pods until the latest rollout has ended and only the serving revision has pods.
func awaitEnd(c *harness.Case, name string, want outcome) host {
	phase := revision.Complete
	if want.latest != want.serving {
		phase = revision.Failed
	}
	latestName := revision.Name(name, want.latest)
	c.Until(latestName+" has ended", func() bool {
		unblockPods(c, name)
		return c.Revision(latestName).Phase().Finished()
	})
	c.Phase(latestName, phase)
	config := c.Await(name, "it has all its pods", func(config *appsv1.DeploymentConfig) bool {
		unblockPods(c, name)
		status, replicas := config.Status, config.Spec.Replicas
		return status.ObservedGeneration == config.Generation && status.Replicas == replicas && status.AvailableReplicas == replicas &&
			c.Revision(revision.Name(name, want.serving)).Status.AvailableReplicas == replicas
	})
	harness.Equal(c, "latest version", config.Status.LatestVersion, want.latest)
	return readHost(c)
}

// unblockPods ends what hack/record holds rollouts with: a pod that terminates slowly, a hook that runs, a pod that is not ready.
func unblockPods(c *harness.Case, name string) {
	for _, selector := range []string{revision.PodConfigLabel + "=" + name, revision.HelperLabel + " in (" + name + "-1," + name + "-2)"} {
		pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"})
		c.Must(err)
		for _, pod := range pods.Items {
			switch {
			case slices.Contains(pod.Finalizers, SlowShutdown):
				_, err = c.Pods.Patch(c.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			case pod.Spec.Containers[0].Name == revision.HookContainer:
				err = simnode.Finish(c.Context(), c.Kube, &pod, 0)
			case revision.HelperOf(&pod) == "" && !revision.PodReady(&pod):
				_, err = c.Pods.Patch(c.Context(), pod.Name, types.MergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`), metav1.PatchOptions{}, "status")
			}
			if !apierrors.IsNotFound(err) {
				c.Must(err)
			}
		}
	}
}

// hooksRun reads the log, which has an entry for each start of a hook's container.
func hooksRun(r *revision.Revision, state revision.State) []string {
	var hooks []string
	for _, entry := range state.Log {
		if entry.Pod != "" {
			hooks = append(hooks, strings.TrimPrefix(entry.Pod, r.Name+"-hook-"))
		}
	}
	return hooks
}
