package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

const approval = "steps: [{pods: 1, approve: true}]"

// story is a config with its revisions, as the config controller would keep them.
type story struct {
	config    *appsv1.DeploymentConfig
	revisions revision.List
	policies  policy.Set
	now       time.Time
}

type event = func(*story)

func (s *story) history() History { return Of(s.config, s.revisions) }

// rolls creates the next revision from a changed config, and fails the one that it supersedes.
func rolls(edits ...fixture.Edit) event {
	return func(s *story) {
		s.config = fixture.With(s.config, edits...)
		s.config.Status.LatestVersion++
		r := fixture.Revision(s.config, s.config.Status.LatestVersion, revision.New, 0)
		h, err := s.history().Add(s.config, s.revisions, r, s.policies, s.now)
		utilruntime.Must(err)
		h.Store(s.config)
		if last := s.revisions.Newest(); last != nil && last.Phase().Active() {
			fails(s)
		}
		s.revisions = append(s.revisions, r)
	}
}

func applies(version int, edits ...fixture.Edit) event {
	return rolls(append(edits, fixture.Version(version))...)
}

func undoes(to int64, note change.Change) event {
	return func(s *story) {
		earlier, _ := s.revisions.Get(to).Config()
		note.Revision, note.BackTo = s.config.Status.LatestVersion+1, to
		rolls(func(c *appsv1.DeploymentConfig) { c.Spec.Template = earlier.Spec.Template }, note.NoteOn)(s)
	}
}

func fails(s *story) {
	r := s.revisions.Newest()
	r.SetState(revision.State{Ending: revision.Ending{EndedAt: s.now}})
	r.SetPhase(revision.Failed)
}

func retries(s *story) { s.revisions.Newest().SetPhase(revision.New) }

func approves(s *story) {
	h := s.history()
	entry := h.Get(s.config.Status.LatestVersion)
	entry.Approvals = append(entry.Approvals, Approval{Approval: revision.Approval{AllSteps: true, At: s.now}})
	h.Store(s.config)
}

func completes(s *story) {
	approves(s)
	s.revisions.Newest().SetPhase(revision.Complete)
	s.history().Store(s.config)
}

func play(events ...event) *story {
	s := &story{config: fixture.Config("web", fixture.Replicas(4), fixture.Release(approval)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	Reset(s.config)
	for _, happen := range append([]event{applies(1), completes}, events...) {
		happen(s)
		s.now = s.now.Add(time.Minute)
	}
	return s
}

// fate says what the newest revision has to do.
func (s *story) fate() string {
	h, r := s.history(), s.revisions.Newest()
	switch entry := h.Get(r.Number); {
	case h.WaitOf(s.config, s.revisions, r, nil, s.now).Approval != "":
		return "asks first"
	case entry.Now:
		return "now"
	case entry.SkipsSteps():
		return "skips"
	}
	return "steps"
}

func TestWhatMaySkipAPlan(t *testing.T) {
	noPlan, now := fixture.Release(""), change.Change{Now: true}
	onlyChecks := fixture.Release("checks: [{name: smoke, run: {command: [probe]}}]")
	deletesAll := func(s *story) { s.revisions = nil }
	// The controller creates a deleted latest revision again, under its number.
	deletesLatest := func(s *story) { s.revisions, s.config.Status.LatestVersion = nil, s.config.Status.LatestVersion-1 }
	plans := func(steps string) event {
		return applies(2, fixture.Release("{service: web, route: web, steps: "+steps+"}"))
	}
	const tenPercent = "[{pods: 1, traffic: 10%, approve: true}]"
	for name, c := range map[string]struct {
		events []event
		want   string
	}{
		"a new template":                          {[]event{applies(2)}, "steps"},
		"an undo":                                 {[]event{applies(2), completes, undoes(1, change.Change{})}, "skips"},
		"a revert, however far":                   {[]event{applies(2), completes, applies(3), completes, applies(4), completes, applies(5), completes, applies(1)}, "skips"},
		"the version that was undone":             {[]event{applies(2), completes, undoes(1, change.Change{}), completes, applies(2)}, "steps"},
		"the version that is being undone":        {[]event{applies(2), completes, undoes(1, change.Change{}), applies(2)}, "steps"},
		"an undo of a redo":                       {[]event{applies(2), completes, undoes(1, change.Change{}), completes, undoes(2, change.Change{}), completes, undoes(3, change.Change{})}, "skips"},
		"all revisions deleted":                   {[]event{applies(2), deletesAll, applies(3)}, "asks first"},
		"the deleted revision again":              {[]event{deletesLatest, applies(1)}, "skips"},
		"a deleted way back again":                {[]event{applies(2), completes, applies(1), completes, deletesLatest, applies(1)}, "skips"},
		"another template in its place":           {[]event{deletesLatest, applies(2)}, "asks first"},
		"and deleted once more":                   {[]event{deletesLatest, applies(2), deletesLatest, applies(2)}, "asks first"},
		"in its place without the plan":           {[]event{deletesLatest, applies(1, noPlan)}, "asks first"},
		"a change while it comes back":            {[]event{deletesLatest, applies(1), applies(2)}, "asks first"},
		"a change after it is back":               {[]event{deletesLatest, applies(1), completes, applies(2)}, "steps"},
		"--now past a failed check":               {[]event{applies(2, onlyChecks), completes, applies(3), fails, applies(2), completes, undoes(3, now)}, "steps"},
		"a version that a revert passed over":     {[]event{applies(2), completes, applies(3), completes, applies(1), completes, applies(2)}, "steps"},
		"the serving version after a failed undo": {[]event{applies(2), completes, undoes(1, change.Change{}), fails, applies(2)}, "skips"},
		"the serving template again":              {[]event{applies(1)}, "steps"},
		"and again while that waits":              {[]event{applies(1), applies(1)}, "steps"},
		"the serving template after a canary":     {[]event{applies(2), applies(1)}, "skips"},
		"an undo to a failed revision":            {[]event{applies(2), fails, applies(1), completes, undoes(2, change.Change{})}, "steps"},
		"the same with --now":                     {[]event{applies(2), fails, applies(1), completes, undoes(2, now)}, "steps"},
		"the same by an approver":                 {[]event{applies(2), fails, applies(1), completes, undoes(2, change.Change{Now: true, MayApprove: true})}, "now"},
		"and its retry":                           {[]event{applies(2), fails, applies(1), completes, undoes(2, change.Change{Now: true, MayApprove: true}), fails, retries}, "asks first"},
		"a way back with --now":                   {[]event{applies(2), undoes(1, now)}, "now"},
		"a new template called an undo":           {[]event{applies(2, change.Change{Revision: 2, BackTo: 1, Now: true, MayApprove: true}.NoteOn)}, "steps"},
		"zero replicas":                           {[]event{applies(2, fixture.Replicas(0))}, "asks first"},
		"another program":                         {[]event{applies(2, fixture.Annotated(revision.IgnoreAnnotation, "true"))}, "asks first"},
		"a removed plan":                          {[]event{applies(2, noPlan)}, "asks first"},
		"once approved":                           {[]event{applies(2, noPlan), approves}, "steps"},
		"and its retry asks again":                {[]event{applies(2, noPlan), approves, fails, retries}, "asks first"},
		"the rollout after it":                    {[]event{applies(2, noPlan), completes, applies(3)}, "steps"},
		"a plan removed in a way back":            {[]event{applies(2), applies(1, noPlan), completes, applies(3)}, "asks first"},
		"an approval after all pods":              {[]event{applies(2, fixture.Release("steps: [{pods: 100%, approve: true}]"))}, "asks first"},
		"more steps after the same approval":      {[]event{applies(2, fixture.Release("steps: [{pods: 1, approve: true}, {pods: 50%}]"))}, "steps"},
		"a new script":                            {[]event{applies(2, fixture.Script("true"))}, "asks first"},
		"the same script":                         {[]event{applies(2, fixture.Script("true")), completes, applies(3)}, "steps"},
		"less traffic":                            {[]event{plans(tenPercent), completes, plans("[{pods: 1, traffic: 5%, approve: true}]")}, "steps"},
		"more traffic":                            {[]event{plans(tenPercent), completes, plans("[{pods: 1, traffic: 50%, approve: true}]")}, "asks first"},
		"traffic that is no longer steered":       {[]event{plans(tenPercent), completes, applies(3, fixture.Release(approval))}, "asks first"},
		"a first step without pods":               {[]event{applies(2, fixture.Recreate, fixture.Release("steps: [{pods: 0, approve: true}]"))}, "asks first"},
	} {
		if got := play(c.events...).fate(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWayBackRunsNoUnapprovedScript(t *testing.T) {
	if got := play(applies(2), applies(1, fixture.Script("true"))).revisions.Newest().Executor(); got != extension.Controller {
		t.Errorf("the executor is %s", got)
	}
}

func TestUndoTarget(t *testing.T) {
	for name, c := range map[string]struct {
		events []event
		want   int64
	}{
		"the revision before":      {[]event{applies(2), completes, applies(3), completes}, 2},
		"past a replaced canary":   {[]event{applies(2), applies(3)}, 1},
		"past a withdrawn one":     {[]event{applies(2), completes, applies(3), completes, undoes(2, change.Change{}), completes}, 2},
		"not past a failed undo's": {[]event{applies(2), completes, undoes(1, change.Change{}), fails}, 2},
		"withdrawn, if none else":  {[]event{applies(2), completes, undoes(1, change.Change{}), completes, func(s *story) { s.revisions = s.revisions[1:] }}, 2},
	} {
		s := play(c.events...)
		if got := s.history().UndoTarget(s.revisions, s.config.Status.LatestVersion); got == nil || got.Number != c.want {
			t.Errorf("%s: got %v, want %d", name, got, c.want)
		}
	}
}

// A rollout at step 1 has an approval of all steps on its revision, and the config has no entry for it.
func TestApprovalOnARevisionCountsOnlyFromRelease02(t *testing.T) {
	ofRelease02 := func(c *appsv1.DeploymentConfig) { delete(c.Annotations, extension.HistoryAnnotation) }
	awaiting := func(c *appsv1.DeploymentConfig) {
		c.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReconciling, Reason: appsv1.ReasonAwaitingApproval}}
	}
	for name, c := range map[string]struct {
		edits  []fixture.Edit
		counts bool
	}{
		"after an upgrade":                {[]fixture.Edit{ofRelease02}, true},
		"added while it was seen waiting": {[]fixture.Edit{ofRelease02, awaiting}, false},
		"after a restore":                 {[]fixture.Edit{Reset}, false},
	} {
		s := play(applies(2))
		s.config = fixture.With(s.config, c.edits...)
		r := s.revisions.Newest()
		r.SetPhase(revision.Running)
		r.SetState(revision.State{
			Start: revision.Start{Options: revision.Options{Steps: true}}, Position: revision.Position{Stage: steps.StageName(1)},
			Approvals: []revision.Approval{{Step: 1, By: "someone", AllSteps: true}},
		})
		_, due := s.history().Get(2).Due(steps.PlanOf(r))
		if forged := FindForgery(s.config, s.revisions) != nil; due == c.counts || forged == c.counts {
			t.Errorf("%s: an approval is due: %t; it is forged: %t", name, due, forged)
		}
	}
}

func TestCompleteWithoutApproval(t *testing.T) {
	for name, c := range map[string]struct {
		oldPods       int
		ended, forged bool
	}{
		"beside the serving pods":        {3, true, true},
		"alone, in the middle of a step": {0, false, true},
		"alone, and finished":            {0, true, false},
	} {
		s := play(applies(2))
		r := s.revisions.Newest()
		if c.ended {
			fails(s)
		}
		r.SetPhase(revision.Complete)
		r.SetSize(1)
		s.revisions[0].SetSize(c.oldPods)
		if got := FindForgery(s.config, s.revisions) != nil; got != c.forged {
			t.Errorf("%s: forged is %t", name, got)
		}
	}
}

func TestStoredHistoryIsBoundedAndKeepsTheGuard(t *testing.T) {
	var events []event
	for version := range 3 * maxEntries {
		events = append(events, applies(version+2, fixture.Release("")))
	}
	s := play(events...)
	if kept := stored(s.config); len(kept) != maxEntries+1 || kept[0].Revision != 1 || s.fate() != "asks first" {
		t.Errorf("it keeps %d entries from revision %d on, and the newest %s", len(kept), kept[0].Revision, s.fate())
	}
	before := s.config.Annotations[extension.HistoryAnnotation]
	if s.history().Store(s.config); s.config.Annotations[extension.HistoryAnnotation] != before {
		t.Error("storing it again changes it")
	}
}

func TestManyPoliciesPushNoEntryOutOfTheHistory(t *testing.T) {
	const rollouts = 11
	s := &story{config: fixture.Config("web"), now: time.Now()}
	for i := range 100 {
		s.policies = append(s.policies, policy.New(fmt.Sprintf("freeze-%03d-%s", i, strings.Repeat("x", 240)), policyv1.ReleasePolicySpec{}))
	}
	s.policies = append(s.policies, policy.New("production", policyv1.ReleasePolicySpec{Approvals: 1}))
	for version := range rollouts {
		applies(version + 1)(s)
	}
	h := stored(s.config)
	if len(h) != rollouts {
		t.Fatalf("the history has %d of %d entries", len(h), rollouts)
	}
	if got := h[0].Policies.String(); !strings.HasPrefix(got, "production, freeze-000") || !strings.HasSuffix(got, " and 96 more") {
		t.Errorf("got the policies %s", got)
	}
}
