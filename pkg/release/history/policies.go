package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// underPolicies returns the entry of a new revision that these policies select, and gives the revision their plan.
func (h History) underPolicies(entry Entry, config *appsv1.DeploymentConfig, older revision.List, r *revision.Revision, policies policy.Set, now time.Time) (Entry, error) {
	if entry.WayBack {
		// Nothing holds a way back, so it must not bring a hook or a script that has not passed the policies.
		entry.Now = entry.Now || !h.hasKnownCommands(config, older)
		return entry, nil
	}
	plan, unfit := policies.Plan(config, h.rolloutOf(entry))
	if plan != "" {
		keepsOwnSteps := policies.StepsFor(config) == nil || entry.NotRolling
		config = new(*config)
		config.Annotations = labels.Merge(config.Annotations, labels.Set{extension.PolicyPlanAnnotation: plan})
		if err := r.SetConfig(config); err != nil {
			return entry, err
		}
		own := entry.Guard
		// A first rollout leaves out the config's own steps, but their approval binds the next one.
		if entry = h.entryFor(config, change.Of(config), older, r, now); keepsOwnSteps {
			entry.Guard = cmp.Or(entry.Guard, own)
		}
	}
	if entry.Policies = policies.Summary(); unfit != nil {
		entry.Unfit = revision.OneLine(unfit.Error())
	}
	// A deployer pod cannot read policies, and would pass a gate during a freeze.
	if _, gated := config.Annotations[extension.PauseAtAnnotation]; gated && config.Spec.Strategy.CustomParams == nil {
		r.SetExecutor(extension.Controller)
	}
	h.clear(config, &entry, r, policies, now)
	return entry, nil
}

func (h History) rolloutOf(e Entry) policy.Rollout {
	return policy.Rollout{First: e.First, ServingIsRolling: !e.First && !h.servingBefore(e.Revision).NotRolling}
}

// NextRollout describes the rollout that a change of the config would start.
func NextRollout(config *appsv1.DeploymentConfig) policy.Rollout {
	h := stored(config)
	return h.rolloutOf(Entry{Revision: math.MaxInt64, Decision: Decision{First: h.lastCompleted() == nil && (Kept(config) || config.Status.LatestVersion == 0)}})
}

// hasKnownCommands reports whether the config has no hooks and no script, or those of a revision that has completed and has run them.
func (h History) hasKnownCommands(config *appsv1.DeploymentConfig, older revision.List) bool {
	commandsOf := func(strategy *appsv1.DeploymentStrategy) (hooks [5]*appsv1.LifecycleHook, script *appsv1.CustomDeploymentStrategyParams) {
		rolling, recreate := ptr.Deref(strategy.RollingParams, appsv1.RollingDeploymentStrategyParams{}), ptr.Deref(strategy.RecreateParams, appsv1.RecreateDeploymentStrategyParams{})
		return [...]*appsv1.LifecycleHook{rolling.Pre, rolling.Post, recreate.Pre, recreate.Mid, recreate.Post}, strategy.CustomParams
	}
	hooks, script := commandsOf(&config.Spec.Strategy)
	same := func(other *appsv1.DeploymentStrategy) bool {
		otherHooks, otherScript := commandsOf(other)
		return equality.Semantic.DeepEqual(hooks, otherHooks) && equality.Semantic.DeepEqual(script, otherScript)
	}
	return same(&appsv1.DeploymentStrategy{}) || slices.ContainsFunc(older, func(r *revision.Revision) bool {
		entry := h.Get(r.Number)
		earlier, readable := versionOf(r)
		return entry != nil && entry.Completed && !entry.Now && readable && entry.Digest == r.ConfigDigest() && same(&earlier.config.Spec.Strategy)
	})
}

// awaitsPolicies is what a deployer pod and FindForgery know of policies. Once it is false, it stays so for that attempt.
func (e *Entry) awaitsPolicies() bool { return len(e.Policies.Names) > 0 && e.ClearedAt.IsZero() }

func (e *Entry) overridden() bool {
	return slices.ContainsFunc(e.Approvals, func(a Approval) bool { return a.Override && !a.Expired })
}

// PolicyHold is what keeps a rollout from going on to its next step.
func (e *Entry) PolicyHold(policies policy.Set, now time.Time) policy.Hold {
	if e.WayBack || e.overridden() {
		return policy.Hold{}
	}
	return policies.HoldAt(now)
}

// policyWait says what keeps a New revision from starting: lacking describes the approvals that it lacks, and hold all else.
func (h History) policyWait(config *appsv1.DeploymentConfig, e *Entry, r *revision.Revision, policies policy.Set, now time.Time) (hold policy.Hold, lacking string) {
	if e.WayBack || e.overridden() {
		return policy.Hold{}, ""
	}
	needed, name := policies.Approvals()
	if given := len(h.approvers(config, e)); given < needed {
		lacking = fmt.Sprintf("the ReleasePolicy %s requires approvals by people who did not write the change, and it has %d of %d", name, given, needed)
	}
	plan, unfit := steps.PlanOf(r), h.whyUnfit(e, r, policies)
	switch hold = policies.HoldAt(now); {
	case hold.Reason == appsv1.ReasonBlockedByPolicy:
	case unfit != "":
		hold = policy.Blocked(unfit)
	case hold.Reason == "" && e.Required && config.Spec.Replicas == 0 && (len(plan.Checks) > 0 || plan.HasStepWithPods()):
		hold = policy.Blocked(fmt.Sprintf("the steps and checks of the ReleasePolicy %s need pods, so it starts when the config has replicas", e.Policies))
	}
	return hold, lacking
}

// whyUnfit says why a New revision's plan lacks the steps or checks of its policies, or returns "".
// An adopted revision has lost what was decided for it, so it is held to the present policies.
func (h History) whyUnfit(e *Entry, r *revision.Revision, policies policy.Set) string {
	was, readable := versionOf(r)
	if !e.Adopted || e.Required || e.WayBack || !readable || len(policies) == 0 {
		return e.Unfit
	}
	switch plan, unfit := policies.Plan(was.config, h.rolloutOf(*e)); {
	case unfit != nil:
		return revision.OneLine(unfit.Error())
	case plan != "":
		return "it was created without the steps and checks of the ReleasePolicy " + policies.Summary().String()
	}
	return ""
}

// approvers returns the people whose approvals count for a policy.
func (h History) approvers(config *appsv1.DeploymentConfig, e *Entry) sets.Set[string] {
	approvers := sets.New[string]()
	for _, approval := range e.Approvals {
		if approval.BeforeStart && !approval.Expired {
			approvers.Insert(approval.By)
		}
	}
	if len(approvers) == 0 {
		return approvers
	}
	return approvers.Difference(h.authors(config))
}

// admitApprover refuses an author while a policy lacks approvals, and reports whether the user's approval counts already.
func (h History) admitApprover(config *appsv1.DeploymentConfig, e *Entry, user string, policies policy.Set) (counted bool, _ error) {
	needed, name := policies.Approvals()
	approvers := h.approvers(config, e)
	switch {
	case e.WayBack || e.overridden() || len(approvers) >= needed:
		return false, nil
	case h.authors(config).Has(user):
		return false, fmt.Errorf("%s wrote a part of this change, and the ReleasePolicy %s requires approvals by others", user, name)
	}
	return approvers.Has(user), nil
}

// Clear records that the newest revision's policies let it start, if they do.
func (h History) Clear(config *appsv1.DeploymentConfig, newest *revision.Revision, policies policy.Set, now time.Time) {
	if newest != nil && newest.Phase() == revision.New && h.Get(newest.Number) != nil {
		h.clear(config, h.Get(newest.Number), newest, policies, now)
	}
}

func (h History) clear(config *appsv1.DeploymentConfig, e *Entry, r *revision.Revision, policies policy.Set, now time.Time) {
	if !e.awaitsPolicies() {
		return
	}
	if hold, lacking := h.policyWait(config, e, r, policies, now); lacking == "" && hold.Reason == "" {
		e.ClearedAt = after(r, now)
	}
}

// FitsNow reports whether a revision that waits because the policies did not fit could now be made with their plan.
// Its plan cannot change, so it has to be deleted and created again.
func (h History) FitsNow(config *appsv1.DeploymentConfig, newest *revision.Revision, policies policy.Set) bool {
	if newest == nil || newest.Phase() != revision.New || newest.Number != config.Status.LatestVersion || newest.Cancelled() || config.Spec.Paused {
		return false
	}
	e := h.Get(newest.Number)
	if e == nil || e.overridden() || h.whyUnfit(e, newest, policies) == "" {
		return false
	}
	was, readable := versionOf(newest)
	_, unfit := policies.Plan(config, h.rolloutOf(*e))
	return unfit == nil && readable && revision.SameTemplate(config, was.config)
}

// Override takes the latest revision past all policies, and past the remaining steps and checks if a policy has given any.
func (h History) Override(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, request Request) error {
	entry, step, err := h.addressed(config, revisions, r, request)
	switch {
	case err != nil || entry.overridden():
		return err
	case entry.WayBack || len(entry.Policies.Names)+len(request.Policies) == 0 && !entry.Required:
		return fmt.Errorf("no ReleasePolicy applies to %s", r.Name)
	}
	approval := revision.Approval{Step: step, By: userText(request.User), At: after(r, request.Now), AllSteps: entry.Required}
	entry.Approvals = append(entry.Approvals, Approval{Approval: approval, Reason: userText(request.Reason), Override: true})
	return nil
}
