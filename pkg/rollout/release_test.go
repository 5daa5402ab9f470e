package rollout

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// act is something that happens in the cluster, or that a user or another controller does.
type act = func(*stand)

func idles(*stand) {}

func passes(span time.Duration) act { return func(s *stand) { s.Now = s.Now.Add(span) } }

func scales(replicas int32) act { return func(s *stand) { s.edit(fixture.Replicas(replicas)) } }

func breaksPods(broken bool) act {
	return func(s *stand) { s.broken["web-2"] = broken; s.runPods() }
}

func approves(request appsv1.DeploymentApproval) act {
	return func(s *stand) {
		h := s.History()
		if err := h.Approve(s.Config, s.Revisions, s.Revisions.Newest(), history.Request{DeploymentApproval: request, User: "approver", Now: s.Now}); err != nil {
			s.lines = append(s.lines, "refused")
		}
		h.Store(s.Config)
	}
}

func cancels(s *stand) { s.Revisions[1].Cancel(revision.ReasonCancelled) }

// measures stores a reading a second later, as the check controller would.
func measures(outcome revision.CheckOutcome) act {
	return func(s *stand) {
		s.Now = s.Now.Add(time.Second)
		due := steps.NextMeasurement(s.Revisions, s.Pods, int(s.Config.Spec.Replicas), &steps.Unstored{})
		s.Revisions[1] = due.Answered(steps.Reading{Result: checks.Result{Outcome: outcome}, At: s.Now})
	}
}

// answers edits the traffic request, as the traffic controller would.
func answers(answer func(*stand, *revision.Traffic)) act {
	return func(s *stand) {
		state, _ := s.Revisions[1].State()
		answer(s, state.Traffic)
		s.Revisions[1].SetState(state)
	}
}

var (
	checksRoute = answers(func(_ *stand, t *revision.Traffic) { t.RouteCheck = revision.RouteCheckPassed })
	steers      = answers(func(s *stand, t *revision.Traffic) { t.Host, t.Steered, t.SteeredAt = "10.0.0.2", t.Asked, s.Now })
	withdraws   = answers(func(s *stand, t *revision.Traffic) { t.Steered, t.SteeredAt, t.Withdrawn = new(0), s.Now, true })
	handsBack   = answers(func(s *stand, t *revision.Traffic) { t.HandedBackAt = s.Now })
)

// releaseLines names what an update changes in a rollout's way through its plan.
func releaseLines(before, after *revision.Revision) (lines []string) {
	was, is := steps.Of(before), steps.Of(after)
	if is.Step.Reached() && !was.Step.Reached() {
		lines = append(lines, fmt.Sprint("step", is.Step.Number))
	}
	if is.HeldBy() != "" && was.HeldBy() == "" {
		lines = append(lines, "held")
	}
	asked, asks := ptr.Deref(was.Traffic, revision.Traffic{}), ptr.Deref(is.Traffic, revision.Traffic{})
	if !ptr.Equal(asked.Asked, asks.Asked) {
		lines = append(lines, fmt.Sprintf("%d%%", *asks.Asked))
	}
	if asks.HandBack && !asked.HandBack {
		lines = append(lines, "hand-back")
	}
	return lines
}

type releaseCase struct {
	plan string
	acts []act
	want string
}

// playReleases rolls out a new template for two replicas, with a surge of one.
func playReleases(t *testing.T, cases map[string]releaseCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newStand(fixture.Replicas(2), fixture.Bounds("1", "0"), fixture.Release(c.plan))
			s.Revisions[0] = fixture.Revision(fixture.With(s.Config, fixture.Version(1)), 1, revision.Complete, 2)
			if got := s.playActs(c.acts); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
		})
	}
}

const (
	reachesFirstStep = "web-2=1 web-1=1 step1"
	completes        = "web-2=2 web-1=0 Complete"
	goesBack         = "Failed web-1=2 web-2=0"
)

func TestSteps(t *testing.T) {
	const approval = "steps: [{pods: 1, approve: true}]"
	approvesStep := approves(appsv1.DeploymentApproval{})
	playReleases(t, map[string]releaseCase{
		"a step waits for its time":                   {"steps: [{pods: 1, for: 5m}]", []act{idles, passes(299 * time.Second), passes(time.Second)}, reachesFirstStep + " | | " + completes},
		"a step waits for approval past all timeouts": {approval, []act{idles, passes(48 * time.Hour), approvesStep}, reachesFirstStep + " | | " + completes},
		"an early approval does not shorten the time": {
			"steps: [{pods: 1, for: 5m, approve: true}]", []act{idles, approvesStep, passes(5 * time.Minute)}, reachesFirstStep + " | | " + completes,
		},
		"an approval passes one step": {
			"steps: [{pods: 1, approve: true}, {pods: 100%, approve: true}]", []act{idles, approvesStep, approvesStep}, reachesFirstStep + " | web-2=2 web-1=0 step2 | Complete",
		},
		"an approval of another step is refused": {approval, []act{idles, approves(appsv1.DeploymentApproval{Step: 2})}, reachesFirstStep + " | refused"},
		"all steps can be skipped": {
			"steps: [{pods: 1, for: 1h}, {pods: 2, approve: true}]", []act{idles, approves(appsv1.DeploymentApproval{AllSteps: true})}, reachesFirstStep + " | " + completes,
		},
		"a count stays when the config is scaled": {approval, []act{idles, scales(4)}, reachesFirstStep + " | web-1=3"},
		"a cancellation goes back":                {approval, []act{idles, cancels}, reachesFirstStep + " | " + goesBack},
		"a step without its pods times out":       {approval, []act{breaksPods(true), passes(600 * time.Second)}, "web-2=1 | Failed web-2=0"},
		"or is held until they are available": {
			"{onFailure: hold, steps: [{pods: 1, approve: true}]}", []act{breaksPods(true), passes(600 * time.Second), breaksPods(false)}, "web-2=1 | held | web-1=1 step1",
		},
		"the serving template takes the steps": {
			approval, []act{func(s *stand) { s.Revisions[0] = fixture.Revision(s.Config, 1, revision.Complete, 2) }}, reachesFirstStep,
		},
		"the serving revision is scaled while a step without pods waits": {
			"steps: [{pods: 0, approve: true}]", []act{idles, scales(3), scales(2), passes(48 * time.Hour), approvesStep}, "| web-1=3 | web-1=2 | | step1 web-2=1 web-1=1 " + completes,
		},
		"without replicas, one approval stands for all steps": {
			"steps: [{pods: 1, approve: true}, {pods: 2, approve: true}]", []act{scales(0), approvesStep}, "web-1=0 | Complete",
		},
		"with replicas again, the steps are taken": {approval, []act{scales(0), scales(2)}, "web-1=0 | web-1=2 " + reachesFirstStep},
	})
}

func TestChecks(t *testing.T) {
	const (
		metric  = "steps: [{pods: 1}], checks: [{name: errors, prometheus: {query: up, max: 1, tolerate: 1}}]"
		command = "{steps: [{pods: 1}], checks: [{name: smoke, run: {command: [%s]}}]}"
	)
	good, bad, none := measures(revision.CheckPassed), measures(revision.CheckFailed), measures(revision.CheckNoData)
	restarts := func(s *stand) {
		s.Pods[len(s.Pods)-1].Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
	}
	playReleases(t, map[string]releaseCase{
		"a command passes":                {fmt.Sprintf(command, "probe"), []act{idles}, reachesFirstStep + " check-1-smoke " + completes},
		"a command fails":                 {fmt.Sprintf(command, "exit 1"), []act{idles}, reachesFirstStep + " check-1-smoke " + goesBack},
		"a step waits for a good value":   {"{" + metric + "}", []act{idles, none, good}, reachesFirstStep + " | | " + completes},
		"one failure is tolerated":        {"{" + metric + "}", []act{idles, bad, good}, reachesFirstStep + " | | " + completes},
		"two are not":                     {"{" + metric + "}", []act{idles, bad, bad}, reachesFirstStep + " | | " + goesBack},
		"a metric without data times out": {"{" + metric + "}", []act{idles, none, passes(598 * time.Second), passes(time.Second)}, reachesFirstStep + " | | | " + goesBack},
		"a held step starts again after a good value": {
			"{onFailure: hold, steps: [{pods: 1, for: 1m}], checks: [{name: errors, prometheus: {query: up, max: 1}}]}",
			[]act{idles, bad, passes(time.Hour), good, good, passes(time.Minute), good}, reachesFirstStep + " | held | | | | | " + completes,
		},
		"an approval overrules a hold": {
			"{onFailure: hold, " + metric + "}", []act{idles, bad, bad, approves(appsv1.DeploymentApproval{})}, reachesFirstStep + " | | held | " + completes,
		},
		"a command repeats until the step ends": {
			"{steps: [{pods: 1, for: 90s}], checks: [{name: smoke, run: {command: [probe], every: 1m}}]}",
			[]act{idles, passes(59 * time.Second), passes(time.Second), passes(time.Minute)}, reachesFirstStep + " check-1-smoke | | check-1-smoke | " + completes,
		},
		"a step waits for a run that has started, and one that hangs fails": {
			"{steps: [{pods: 1, for: 90s}], checks: [{name: smoke, run: {command: [probe], every: 1m}}]}",
			[]act{idles, func(s *stand) { s.hangs = true }, passes(time.Minute), passes(599 * time.Second), passes(time.Second)}, reachesFirstStep + " check-1-smoke | | check-1-smoke | | " + goesBack,
		},
		"without steps, checks run once with all pods": {
			"checks: [{name: errors, prometheus: {query: up, max: 1}}]", []act{idles, none, good}, "web-2=1 web-1=1 web-2=2 web-1=0 step1 | | Complete",
		},
		"a restart fails the built-in check": {"steps: [{pods: 1, for: 1h}]", []act{idles, restarts}, reachesFirstStep + " | " + goesBack},
	})
}

func TestTraffic(t *testing.T) {
	const (
		plan = "{service: web, route: web, steps: [{pods: 1, traffic: 10%, approve: true}]}"
		// The route is checked and the gate is set before the first new pod starts, and the old revision keeps all its pods.
		reachesStep = "| 0% | web-2=1 10% | step1"
	)
	atStep := func(then ...act) []act { return append([]act{idles, checksRoute, steers, steers}, then...) }
	playReleases(t, map[string]releaseCase{
		"old pods go after the switch and the drain": {
			plan, atStep(approves(appsv1.DeploymentApproval{}), steers, passes(9*time.Second), passes(time.Second), handsBack),
			reachesStep + " | web-2=2 100% | | | web-1=0 hand-back | Complete",
		},
		"new pods go after the withdrawal and the drain": {
			plan, atStep(cancels, passes(time.Minute), withdraws, passes(9*time.Second), passes(time.Second)), reachesStep + " | Failed | | | | web-2=0",
		},
		"a comparison gets requests after a last step at 0%": {
			"{service: web, steps: [{pods: 100%, traffic: 0%}], checks: [{name: errors, compare: {bad: b, total: t}}]}",
			[]act{idles, steers, steers, measures(revision.CheckNoData)}, "0% | web-2=2 step1 100% | step2 |",
		},
		"nothing starts unless the route can be steered": {plan, []act{idles, passes(600 * time.Second)}, "| Failed"},
		"no pod starts unless the gate is set":           {plan, []act{idles, checksRoute, passes(600 * time.Second)}, "| 0% | Failed"},
		"added replicas go to the old revision":          {plan, atStep(scales(3)), reachesStep + " | web-1=3"},
	})
}

func TestChecksUnderRecreate(t *testing.T) {
	const started = "web-1=0 web-2=1 web-2=2 step1 check-1-smoke "
	for command, want := range map[string]string{"probe": started + "hook-post Complete", "exit 1": started + "Failed web-2=0 web-1=2"} {
		s := newStand(fixture.Replicas(2), fixture.Recreate, fixture.Hook("post", appsv1.LifecycleHookFailurePolicyAbort, "true"),
			fixture.Release("checks: [{name: smoke, run: {command: ["+command+"]}}]"))
		s.Revisions[0] = fixture.Revision(fixture.With(s.Config, fixture.Version(1)), 1, revision.Complete, 2)
		if got := s.playActs([]act{idles}); got != want {
			t.Errorf("\n got: %s\nwant: %s", got, want)
		}
	}
}

func TestCanaryIsAloneWhileTheServingRevisionIsDown(t *testing.T) {
	s := newStand(fixture.Replicas(4), fixture.Release("{steps: [{pods: 1}], checks: [{name: errors, compare: {bad: b, total: t}}]}"))
	s.Revisions[0] = fixture.Revision(fixture.With(s.Config, fixture.Version(1)), 1, revision.Complete, 4)
	s.play()
	for ready, want := range map[int32]bool{0: true, 1: false} {
		s.Revisions[0].Status.ReadyReplicas = ready
		if got := steps.NextMeasurement(s.Revisions, s.Pods, 4, &steps.Unstored{}).Subject.Alone; got != want {
			t.Errorf("with %d ready pods, alone is %t", ready, got)
		}
	}
}

func TestEvidenceGoesOnInTheNextStep(t *testing.T) {
	s := newStand(fixture.Replicas(4), fixture.Release("{steps: [{pods: 1}, {pods: 2}], checks: [{name: errors, compare: {bad: b, total: t}}]}"))
	s.Revisions[0] = fixture.Revision(fixture.With(s.Config, fixture.Version(1)), 1, revision.Complete, 4)
	gathered := revision.Evidence{New: revision.Counts{Total: 200, Bad: 3}, Serving: revision.Counts{Total: 600, Bad: 1}, Logs: [4]float64{1, 2, 1, 0}}
	s.playActs([]act{idles, func(s *stand) {
		measured := gathered
		measured.NewUntil, measured.ServingUntil, measured.Measured = s.Now, s.Now, true
		s.Revisions[1] = steps.NextMeasurement(s.Revisions, s.Pods, 4, &steps.Unstored{}).Answered(steps.Reading{Result: checks.Result{Outcome: revision.CheckPassed, Evidence: measured}, At: s.Now})
	}})
	if step := steps.Of(s.Revisions[1]).Step; step.Number != 2 || step.Verdict("errors") != (revision.Verdict{Check: "errors", Evidence: gathered}) {
		t.Errorf("got %+v", step)
	}
}
