package history

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// Decision says what a revision's rollout may skip, and what it has to ask for. It is made once, when the revision is created.
type Decision struct {
	// First says that no revision had completed, so it skips the steps.
	First bool `json:"first,omitempty"`
	// BackTo is the revision whose template it returns to. Undo says that a user named that revision.
	BackTo int64 `json:"backTo,omitempty"`
	Undo   bool  `json:"undo,omitempty"`
	// WayBack says that BackTo is known to be good, so it skips the steps.
	WayBack bool `json:"wayBack,omitempty"`
	// Now says that it is an `undo --now`, which also skips gates and hooks.
	Now bool `json:"now,omitempty"`
	// AsksOnce says why it needs an approval before it starts, if its own plan does not say so.
	AsksOnce string `json:"asksOnce,omitempty"`
	// Guard binds later revisions while this one serves.
	Guard *Guard `json:"guard,omitempty"`
	// Inherited is the guard of a serving revision that was deleted. It binds every rollout until one completes.
	Inherited *Guard `json:"inherited,omitempty"`

	// Policies are the ReleasePolicies that selected it. A way back has none.
	Policies policy.Summary `json:"policies,omitzero"`
	// Required says that its plan has steps or checks of a policy, which only an override skips.
	Required bool `json:"required,omitempty"`
	// Unfit says why its plan lacks those that it should have.
	Unfit string `json:"unfit,omitempty"`
	// NotRolling says that its strategy takes no steps with pods. A way back inherits it.
	NotRolling bool `json:"notRolling,omitempty"`
}

// SkipsSteps reports whether the rollout leaves out the steps of its plan.
func (d Decision) SkipsSteps() bool { return d.First && !d.Required || d.WayBack || d.Now }

// Add returns the history with an entry for a revision that is about to be created from the config. It gives that revision
// the plan of the policies, and may change its executor. It drops the entries of revisions that are gone.
func (h History) Add(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision, policies policy.Set, now time.Time) (History, error) {
	older := slices.DeleteFunc(slices.Clone(revisions), func(other *revision.Revision) bool { return other.Number >= r.Number })
	entry, standing := h.entryFor(config, change.Of(config), older, r, now), h.standingGuard(r.Number)
	if len(policies) > 0 {
		var err error
		if entry, err = h.underPolicies(entry, config, older, r, policies, now); err != nil {
			return nil, err
		}
	}
	// A way back waits for no approval, so it must not run a script that has had none.
	if entry.Now || entry.WayBack && standing != nil && !standing.admitsScript(config) {
		r.SetExecutor(extension.Controller)
	}
	// An earlier try at creating it has left its entry. Keep that one's times, or each try would write the config.
	if before := h.Get(r.Number); before != nil && !before.Completed && before.Digest == entry.Digest && reflect.DeepEqual(before.Decision, entry.Decision) {
		return h, nil
	}
	serving := h.lastCompleted()
	return slices.DeleteFunc(slices.Clone(h), func(e Entry) bool {
		// The cache may not show the previous revision yet.
		return revisions.Get(e.Revision) == nil && e.Revision < r.Number-1 && (serving == nil || e.Revision != serving.Revision)
	}).put(entry), nil
}

// NeedsApprover reports whether an `undo --now` that makes this revision would skip steps, checks or an approval, and so needs the right to approve.
func (h History) NeedsApprover(config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision) bool {
	asked := change.Of(config)
	asked.Now, asked.MayApprove = true, false
	return !h.entryFor(config, asked, revisions, r, time.Time{}).Now
}

func (h History) entryFor(config *appsv1.DeploymentConfig, asked change.Change, older revision.List, r *revision.Revision, now time.Time) Entry {
	entry := Entry{Revision: r.Number, Digest: r.ConfigDigest(), By: asked.By}
	plan, _ := release.Of(config)
	standing, made := h.standingGuard(r.Number), version{config, r}
	entry.Guard, entry.First = guardOf(plan, config), h.hasNoneCompleted(older)
	_, entry.Required = config.Annotations[extension.PolicyPlanAnnotation]
	entry.NotRolling = config.Spec.Strategy.Type != appsv1.DeploymentStrategyTypeRolling
	// The request says that it is an undo, but only the template shows it.
	if named, readable := versionOf(older.Get(asked.BackTo)); readable && revision.SameTemplate(config, named.config) {
		entry.BackTo, entry.Undo, entry.Reason = asked.BackTo, true, asked.Reason
	}
	switch good := h.knownGood(made, older); {
	case entry.First:
		// Only what served comes back unasked.
		if entry.Inherited = standing; standing != nil && standing.Template != digest(config.Spec.Template) {
			entry.AsksOnce = "the serving revision was deleted, and its release plan had an approval"
		} else {
			entry.AsksOnce = standing.whyWeaker(entry.Guard, config)
		}
	case good != nil:
		// A way back asks nobody, so it cannot lift a guard either.
		entry.WayBack, entry.BackTo, entry.Guard = true, cmp.Or(entry.BackTo, good.Number), cmp.Or(standing.over(config), entry.Guard)
		entry.NotRolling = h.servingBefore(r.Number).NotRolling
	default:
		entry.AsksOnce = standing.whyWeaker(entry.Guard, config)
	}
	switch gated := !entry.SkipsSteps() && (len(plan.Steps)+len(plan.Checks) > 0 || entry.AsksOnce != ""); {
	case !asked.Now || !entry.Undo || entry.Required:
	case !gated:
		entry.Now = true
	case asked.MayApprove:
		entry.Now, entry.AsksOnce = true, "it is an undo --now to a revision that is not known to be good"
		entry.Approvals = []Approval{{Approval: revision.Approval{By: asked.By, At: now, AllSteps: true}}}
	}
	return entry
}

func (h History) hasNoneCompleted(revisions revision.List) bool {
	return !slices.ContainsFunc(revisions, func(r *revision.Revision) bool {
		entry := h.Get(r.Number)
		return entry != nil && entry.Completed
	})
}

// servingBefore is the entry of the revision that serves when the one of this number starts. It is zero if there is none.
func (h History) servingBefore(number int64) Entry {
	return ptr.Deref(h.newestWhere(func(e *Entry) bool { return e.Completed && e.Revision <= number }), Entry{})
}

// standingGuard is that revision's guard, or nil. A revision that is created again takes the place of its entry, and inherits it.
func (h History) standingGuard(number int64) *Guard {
	switch e := h.newestWhere(func(e *Entry) bool { return e.Revision <= number && (e.Completed || e.Inherited != nil) }); {
	case e == nil:
		return nil
	case e.Completed:
		return e.Guard
	default:
		return e.Inherited
	}
}
