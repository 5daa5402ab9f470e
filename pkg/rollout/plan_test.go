package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// stand is a cluster that does at once whatever a plan asks, and keeps a line for each action.
type stand struct {
	Input
	// broken names the revisions whose pods never become ready.
	broken map[string]bool
	// hangs says that new hook and check pods never end.
	hangs bool
	lines []string
}

// newStand has web-1 serving and web-2 New, both from a config with these edits.
func newStand(edits ...fixture.Edit) *stand {
	config := fixture.Config("web", edits...)
	config.Status.LatestVersion = 2
	s := &stand{broken: map[string]bool{}, Input: Input{Config: config, Now: start, Revisions: revision.List{
		fixture.Revision(config, 1, revision.Complete, config.Spec.Replicas), fixture.Revision(config, 2, revision.New, 0),
	}}}
	s.runPods()
	return s
}

func (s *stand) runPods() {
	s.Pods = nil
	for _, r := range s.Revisions {
		size := int32(r.Size())
		r.Status = corev1.ReplicationControllerStatus{Replicas: size}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: r.UID, Controller: new(true)}}}}
		if !s.broken[r.Name] {
			r.Status.AvailableReplicas, pod.Status.Conditions = size, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
		s.Pods = append(s.Pods, slices.Repeat([]*corev1.Pod{pod}, r.Size())...)
	}
}

// play plans until nothing is left to do. Hook pods end at once: with failure if their script says so.
func (s *stand) play() {
	for range 100 {
		actions := Plan(s.Input, podspec.DeployerSettings{}).Actions
		if len(actions) == 0 {
			return
		}
		for _, action := range actions {
			s.take(action)
		}
		s.runPods()
	}
	s.lines = append(s.lines, "never came to rest")
}

// playActs plays after each act, and returns the lines with a "|" between those of two acts.
func (s *stand) playActs(acts []act) string {
	for i, act := range acts {
		if i > 0 {
			s.lines = append(s.lines, "|")
		}
		act(s)
		s.play()
	}
	return strings.Join(s.lines, " ")
}

func (s *stand) take(action Action) {
	switch action := action.(type) {
	case UpdateRevision:
		next := action.Revision
		before := s.Revisions.Get(next.Number)
		if next.Size() != before.Size() {
			s.lines = append(s.lines, fmt.Sprintf("%s=%d", next.Name, next.Size()))
		}
		s.lines = append(s.lines, releaseLines(before, next)...)
		if next.Phase() != before.Phase() && next.Phase().Finished() {
			s.lines = append(s.lines, string(next.Phase()))
		}
		s.Revisions[slices.Index(s.Revisions, before)] = next
	case CreatePod:
		pod := action.Pod
		pod.UID, pod.Status.Phase, pod.Spec.SchedulingGates = types.UID(fmt.Sprint(pod.Name, len(s.lines))), corev1.PodSucceeded, nil
		if slices.Contains(pod.Spec.Containers[0].Command, "exit 1") {
			pod.Status.Phase = corev1.PodFailed
		}
		if s.hangs {
			pod.Status.Phase, pod.CreationTimestamp = corev1.PodRunning, metav1.NewTime(s.Now)
		}
		s.Helpers, s.lines = append(s.Helpers, pod), append(s.lines, strings.TrimPrefix(pod.Name, "web-2-"))
	case DeletePod:
		s.Helpers = slices.DeleteFunc(s.Helpers, func(pod *corev1.Pod) bool { return pod.UID == action.Pod.UID })
	case PauseConfig:
		s.edit(fixture.Paused(true))
		s.lines = append(s.lines, "pause")
	}
}

func (s *stand) edit(edits ...fixture.Edit) {
	s.Config = fixture.With(s.Config, edits...)
	s.Config.Generation++
	s.Config.Status.ObservedGeneration++
}

func TestPlan(t *testing.T) {
	const abort, ignore = appsv1.LifecycleHookFailurePolicyAbort, appsv1.LifecycleHookFailurePolicyIgnore
	type edits = []fixture.Edit
	two, careful := fixture.Replicas(2), fixture.Bounds("1", "0")
	breaks, mends := breaksPods(true), breaksPods(false)
	edit := func(e fixture.Edit) func(*stand) { return func(s *stand) { s.edit(e) } }
	then := func(acts ...func(*stand)) []func(*stand) { return acts }

	for name, c := range map[string]struct {
		config edits
		acts   []func(*stand)
		want   string
	}{
		"Rolling":                 {edits{two, careful}, then(idles), "web-2=1 web-1=1 web-2=2 web-1=0 Complete"},
		"Rolling with no surge":   {edits{two, fixture.Bounds("0", "1")}, then(idles), "web-1=1 web-2=1 web-1=0 web-2=2 Complete"},
		"Rolling with no pods":    {edits{fixture.Replicas(0)}, then(idles), "Complete"},
		"Recreate proves one pod": {edits{fixture.Replicas(3), fixture.Recreate}, then(idles), "web-1=0 web-2=1 web-2=3 Complete"},
		"Recreate's hooks": {
			edits{fixture.Recreate, fixture.Hook("pre", abort, ""), fixture.Hook("mid", abort, ""), fixture.Hook("post", abort, "")},
			then(idles), "hook-pre web-1=0 hook-mid web-2=1 hook-post Complete",
		},
		"a failed pre hook moves no pod": {edits{fixture.Hook("pre", abort, "exit 1")}, then(idles), "hook-pre Failed"},
		"an ignored failure":             {edits{fixture.Hook("pre", ignore, "exit 1")}, then(idles), "hook-pre web-2=1 web-1=0 Complete"},
		"Rolling goes back old pods first": {
			edits{two, careful, fixture.Hook("post", abort, "exit 1")}, then(idles),
			"web-2=1 web-1=1 web-2=2 web-1=0 hook-post Failed web-1=1 web-2=1 web-1=2 web-2=0",
		},
		"Recreate goes back new pods first": {
			edits{fixture.Recreate}, then(breaks, passes(599*time.Second), passes(time.Second)), "web-1=0 web-2=1 | | Failed web-2=0 web-1=1",
		},
		"a pause stops the clock": {
			edits{careful}, then(breaks, edit(fixture.Paused(true)), passes(24*time.Hour), edit(fixture.Paused(false)), passes(600*time.Second)),
			"web-2=1 | | | | Failed web-2=0",
		},
		"a restart gives a new timeout": {
			edits{careful}, then(breaks, func(s *stand) { s.Now, s.Since = start.Add(time.Hour), start.Add(time.Hour) }), "web-2=1 |",
		},
		"a cancel goes back": {
			edits{two, fixture.Bounds("1", "1")}, then(breaks, func(s *stand) { s.Revisions[1].Cancel(revision.ReasonCancelled) }),
			"web-1=1 web-2=2 | Failed web-2=0 web-1=2",
		},
		"added replicas go to the old revision": {edits{two, careful}, then(breaks, edit(fixture.Replicas(5))), "web-2=1 | web-1=5"},
		"a resume with another template approves nothing": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "50%")},
			then(idles, func(s *stand) { s.edit(fixture.Paused(false)); s.Config.Status.LatestVersion++ }), "web-2=1 web-1=1 pause |",
		},
		"scaling while Recreate is paused before it drains": {
			edits{two, fixture.Recreate}, then(func(s *stand) {
				s.take(Plan(s.Input, podspec.DeployerSettings{}).Actions[0])
				s.edit(fixture.Paused(true), fixture.Replicas(5))
			}), "web-1=5",
		},
		"scaling to zero and back at a gate": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "50%")}, then(idles, edit(fixture.Replicas(0)), func(s *stand) {
				s.Revisions[0].Status.Replicas = 1
				s.edit(fixture.Replicas(3))
			}), "web-2=1 web-1=1 pause | web-1=0 web-2=0 | web-1=3 web-2=2 web-1=1",
		},
		"a failing canary gets its capacity back, and times out while paused": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "1")}, then(idles, breaks, passes(599*time.Second), passes(time.Second)),
			"web-2=1 web-1=1 pause | web-1=2 | | Failed web-2=0",
		},
		"a canary's outages add up": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "1")},
			then(idles, breaks, passes(400*time.Second), mends, breaks, passes(200*time.Second)), "web-2=1 web-1=1 pause | web-1=2 | | web-1=1 | web-1=2 | Failed web-2=0",
		},
		"until it has been whole for as long": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "1")},
			then(idles, breaks, passes(400*time.Second), mends, passes(600*time.Second), breaks, passes(599*time.Second)), "web-2=1 web-1=1 pause | web-1=2 | | web-1=1 | | web-1=2 |",
		},
		"zero proves nothing, and stops the clocks": {
			edits{two, careful}, then(breaks, edit(fixture.Replicas(0)), passes(24*time.Hour), edit(two), passes(600*time.Second)),
			"web-2=1 | web-1=0 web-2=0 | | web-1=2 web-2=1 | Failed web-2=0",
		},
		"a gate waits to be resumed": {
			edits{two, careful, fixture.Annotated(extension.PauseAtAnnotation, "50%")}, then(idles, passes(time.Hour), edit(fixture.Paused(false))),
			"web-2=1 web-1=1 pause | | web-2=2 web-1=0 Complete",
		},
		"updatePeriodSeconds spaces scale-ups": {
			edits{two, careful, func(c *appsv1.DeploymentConfig) { c.Spec.Strategy.RollingParams.UpdatePeriodSeconds = new(int64(5)) }},
			then(idles, passes(4*time.Second), passes(time.Second)), "web-2=1 web-1=1 | | web-2=2 web-1=0 Complete",
		},
		"a damaged state fails rather than repeats": {
			edits{careful}, then(breaks, func(s *stand) { s.Revisions[1].Annotations[revision.StateAnnotation] = "{" }), "web-2=1 | Failed web-2=0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newStand(c.config...).playActs(c.acts); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
		})
	}
}

func TestDeployerRefuses(t *testing.T) {
	for want, prepare := range map[string]func(*stand, *DeployerCall){
		"is already finished": func(s *stand, _ *DeployerCall) { s.Revisions[1].SetPhase(revision.Failed) },
		"is older than web-2": func(s *stand, d *DeployerCall) { s.Revisions[1].SetPhase(revision.Complete); d.Revision = "web-1" },
		"is not a revision":   func(_ *stand, d *DeployerCall) { d.Revision = "web-7" },
		"only the pod":        func(s *stand, _ *DeployerCall) { s.Revisions[1].SetPhase(revision.Running) },
	} {
		s, call := newStand(), DeployerCall{Revision: "web-2"}
		prepare(s, &call)
		if plan, exit := PlanInDeployer(s.Input, call); len(plan.Actions) > 0 || !strings.Contains(fmt.Sprint(exit.Err), want) {
			t.Errorf("got %d actions and the error %v, want none and %q", len(plan.Actions), exit.Err, want)
		}
	}
}

func TestDeployerLeavesAStateOfALaterReleaseAlone(t *testing.T) {
	for state, want := range map[string]string{`{"format":5,"stage":"shift"}`: "format 5", `{"format":1,"stage":"check"}`: `a stage "check"`} {
		s := newStand()
		target := s.Revisions[1]
		target.SetPhase(revision.Running)
		target.Annotations[revision.StateAnnotation] = state
		s.Helpers = []*corev1.Pod{{ObjectMeta: target.HelperMeta(target.DeployerPodName(), &s.Config.Spec.Strategy)}}
		if plan, exit := PlanInDeployer(s.Input, DeployerCall{Revision: target.Name}); len(plan.Actions) > 0 || !strings.Contains(fmt.Sprint(exit.Err), want) {
			t.Errorf("got %d actions and the error %v, want none and %q", len(plan.Actions), exit.Err, want)
		}
	}
}

// FuzzDamagedAnnotations has the planner read revisions whose annotations a user has overwritten.
func FuzzDamagedAnnotations(f *testing.F) {
	keys := []string{revision.StateAnnotation, revision.EncodedConfigAnnotation, revision.PhaseAnnotation, revision.DesiredReplicasAnnotation}
	for key := range keys {
		for _, value := range []string{
			"", "null", "[]", "-1", "99999999999", `{"format":1,"stage":"pre","hook":{}}`, `{"format":1,"stage":"done","gate":{}}`, `{"format":4}`,
			`{"spec":{"template":{"spec":{"containers":[{}]}},"strategy":{"type":"?","recreateParams":{"pre":{}}}}}`,
			`{"spec":{"template":{"spec":{"containers":[{}]}},"strategy":{"rollingParams":{"maxSurge":"x","timeoutSeconds":-1,"pre":{"execNewPod":{}}}}}}`,
		} {
			f.Add(uint8(key), uint8(0), value)
			f.Add(uint8(key), uint8(1), value)
		}
	}
	f.Fuzz(func(t *testing.T, key, which uint8, value string) {
		s := newStand(fixture.Replicas(2), fixture.Bounds("1", "0"), fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyAbort, ""))
		s.broken["web-2"] = true
		s.play()
		s.Revisions[which%2].Annotations[keys[int(key)%len(keys)]] = value
		MirrorDeployer(s.Input)
		WaitsFor(s.Input, s.Revisions[1])
		s.play()
		if slices.Contains(s.lines, "never came to rest") {
			t.Errorf("the planner loops: %v", s.lines)
		}
	})
}

func TestGoingBackWaitsForAnOlderDeployersSuccess(t *testing.T) {
	s := newStand(fixture.Replicas(2), fixture.Annotated(extension.ExecutorAnnotation, string(extension.Pod)))
	older := s.Revisions[0]
	older.SetPhase(revision.Running)
	older.SetState(revision.State{Position: revision.Position{Stage: stageDone}})
	s.Revisions[1].SetPhase(revision.Failed)
	s.Helpers = []*corev1.Pod{{
		ObjectMeta: older.HelperMeta(older.DeployerPodName(), &s.Config.Spec.Strategy), Status: corev1.PodStatus{Phase: corev1.PodSucceeded},
	}}
	if s.play(); len(s.lines) > 0 {
		t.Errorf("web-1 is about to serve, and the plan did %v", s.lines)
	}
}
