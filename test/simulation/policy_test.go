package simulation

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// platform is the seed's ReleasePolicy. Its rules are fixed from the first config on, and its freezes come and go.
type platform struct {
	rules    *policyv1.ReleasePolicySpec
	policies policy.Set
	// frozenFrom and frozenUntil are the last freeze.
	frozenFrom, frozenUntil time.Time
}

func (w *world) pickPolicy() {
	if !w.chance(4) {
		return
	}
	w.rules = &policyv1.ReleasePolicySpec{Approvals: w.random.Int32N(3)}
	if w.chance(2) {
		w.rules.Steps = []policyv1.Step{{Pods: new(intstr.FromInt32(1)), For: "2m"}}
	}
	if w.chance(3) {
		w.rules.Checks = []policyv1.Check{{Name: "smoke", Run: &policyv1.RunCheck{Command: []string{"smoke"}}}}
		w.checks = "" // The simulated kubelet knows one command.
	}
	w.policies = policy.Set{policy.New("production", *w.rules)}
}

func (w *world) declareFreeze() {
	w.frozenFrom = w.clock.Now().Add(pick(w, 0, time.Minute))
	w.frozenUntil = w.frozenFrom.Add(pick(w, time.Minute, 3*timeout))
	w.note("platform: freezes from %s until %s", w.frozenFrom.Format(time.TimeOnly), w.frozenUntil.Format(time.TimeOnly))
	spec := *w.rules
	spec.Freezes = []policyv1.Freeze{{From: new(metav1.NewTime(w.frozenFrom)), Until: new(metav1.NewTime(w.frozenUntil))}}
	w.policies = policy.Set{policy.New("production", spec)}
	for _, l := range w.processes[0].loops {
		_, watches := l.delays[cache.Policy]
		l.due = l.due || watches
	}
}

func (w *world) frozen() bool {
	return !w.clock.Now().Before(w.frozenFrom) && w.clock.Now().Before(w.frozenUntil)
}

func (w *world) hasRequiredPlan() bool {
	return w.rules != nil && len(w.rules.Steps)+len(w.rules.Checks) > 0
}

// bindsPolicy reports whether the policy applies to the revision's present attempt.
func (w *world) bindsPolicy(r *revision.Revision) bool {
	return w.rules != nil && w.owns(r.ReplicationController) && !w.waysBack.Has(r.UID) && !w.completed.Has(r.UID) && !w.attempts[r.UID].overridden
}

// checkPolicy is the property that nothing but a way back or an override starts without its approvals, or moves on during a freeze.
func (p *process) checkPolicy(before, after *revision.Revision) {
	if !p.bindsPolicy(after) {
		return
	}
	a, was, is := p.attempts[after.UID], steps.Of(before), steps.Of(after)
	starts := before.Phase() == revision.New && after.Phase() != revision.New && after.Phase() != revision.Failed
	switch {
	case starts && len(a.approvers) < int(p.rules.Approvals):
		p.violate("%s starts with the approvals of %v, and needs %d", after.Name, sets.List(a.approvers), p.rules.Approvals)
	case p.frozen() && (starts || was.Step.Reached() && after.Phase().Started() && is.Done() > was.Done() && p.name == serverName):
		p.violate("%s moves on during a freeze", after.Name)
	case starts && len(p.rules.Checks) > 0 && (len(is.Plan.Checks) == 0 || !is.Options.Steps && !is.Options.FinalChecks):
		p.violate("%s starts without the policy's checks", after.Name)
	case len(p.rules.Steps) == 0 || a.config.Spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling:
	case starts && (!is.Options.Steps || is.Plan.Steps[0].For != 2*time.Minute):
		p.violate("%s starts without the policy's steps", after.Name)
	case after.Size() > max(before.Size(), 1) && (!after.Phase().Started() || steps.Remain(is.State)):
		p.violate("%s grows to %d pods before the policy's step is over", after.Name, after.Size())
	}
}

// blocked reports whether only an override or a change can move the newest revision.
func (w *world) blocked() bool {
	return w.waitBeforeStart().Policy.Reason == appsv1.ReasonBlockedByPolicy
}

// override is the subresource.
func (w *world) override(latest *revision.Revision) bool {
	h := w.history()
	err := h.Override(w.config, w.revisions(), latest, history.Request{User: "oncall", Now: w.clock.Now(), Policies: w.policies})
	if w.note("user: overrides the policy for %s: %v", latest.Name, err); err != nil || w.attempts[latest.UID].overridden {
		return false
	}
	a := w.attempts[latest.UID]
	if a.overridden = true; h.Get(latest.Number).Required {
		a.approvals, a.skipsAll = a.approvals+1, true
	}
	w.storeConfig(fixture.With(w.config, h.Store))
	return true
}
