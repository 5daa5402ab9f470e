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

// outcome is what becomes of a recorded config once its pods are free to start, finish and terminate.
type outcome struct {
	// stage is where the recording has an unfinished rollout. If format is not 0, it is the format of that rollout's state.
	stage  string
	format int
	// pinned is the number of the revision to which the recording steers the config's Service, or 0 if it has none.
	pinned int64
	// action is what a user does first.
	action func(c *harness.Case, name string)
	// latest and serving are the numbers of revisions. If they differ, the latest has failed.
	latest, serving int64
	// hooks names the hook pods of the latest revision, in the order in which they ran before and after the upgrade.
	hooks []string
}

// host holds the revisions and the pods of each config, and the Services by their own names.
type host struct {
	revisions map[string]revision.List
	pods      map[string][]corev1.Pod
	services  map[string]corev1.Service
}

func readHost(c *harness.Case) host {
	h := host{revisions: map[string]revision.List{}, pods: map[string][]corev1.Pod{}, services: map[string]corev1.Service{}}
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
	services, err := c.Kube.CoreV1().Services(Namespace).List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	for _, service := range services.Items {
		h.services[service.Name] = service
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
	Selector                  map[string]string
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
			Progressing: config.Status.Condition(appsv1.DeploymentProgressing).Reason, Selector: h.services[config.Name].Spec.Selector,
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
// One config is the exception: its Secret has changed. Its rollout shows that the controllers run and can read the release's digests.
func expectNothingMoves(c *harness.Case, startControllers func()) {
	before := positions(c)
	changeSecret(c, missedReload)
	startControllers()
	c.RolledOut(missedReload, 2)
	time.Sleep(2 * time.Second)
	harness.Equal(c, "positions", positions(c), before)
}

func expectOutcome(c *harness.Case, name string, want outcome, before host) {
	var recorded revision.State
	if r := before.revisions[name].Newest(); r != nil && r.Phase().Active() {
		recorded = stateOf(c, r)
	}
	harness.Equal(c, "recorded stage", recorded.Stage, want.stage)
	if want.format != 0 {
		harness.Equal(c, "recorded format", recorded.Format, want.format)
	}
	if want.pinned != 0 {
		harness.Equal(c, "recorded selector", before.services[name].Spec.Selector[revision.PodRevisionLabel], revision.Name(name, want.pinned))
	}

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
	if want.pinned != 0 {
		expectHandedBack(c, name, before.services[name].UID)
	}

	serving, remaining := after.revisions[name].Get(want.serving), sets.New[types.UID]()
	for _, pod := range after.pods[name] {
		remaining.Insert(pod.UID)
	}
	for _, pod := range before.pods[name] {
		// A preflight removes its own pods when it ends.
		staysAsHelper := latest.HasHelper(&pod) && !strings.HasPrefix(pod.Name, latest.Name+"-preflight-")
		if (serving.Runs(&pod) || staysAsHelper) && !remaining.Has(pod.UID) {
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

// unblockPods undoes what hack/record did to hold a rollout. It lets slow pods terminate, finishes hooks, and makes pods ready.
func unblockPods(c *harness.Case, name string) {
	for _, selector := range []string{revision.PodConfigLabel + "=" + name, revision.HelperLabel + " in (" + name + "-1," + name + "-2)"} {
		pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"})
		c.Must(err)
		for _, pod := range pods.Items {
			switch {
			case slices.Contains(pod.Finalizers, SlowShutdown):
				_, err = c.Pods.Patch(c.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			case strings.Contains(pod.Name, "-hook-"):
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
		if hook, isHook := strings.CutPrefix(entry.Pod, r.Name+"-hook-"); isHook {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}
