package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// approvalRules is what the rules for skipping a plan need, kept apart from the server's own history.
type approvalRules struct {
	// good has the versions that were complete, and have not been withdrawn since.
	good sets.Set[string]
	// serving is the version that completed last.
	serving string
	// exempt has the first rollouts and the ways back, and lostApproval the revisions whose plan lacks the guard's approval.
	exempt, lostApproval, completed sets.Set[types.UID]
	waysBack                        sets.Set[types.UID]
	// inherited says, for a way back, whether the revision that it left was guarded.
	inherited map[types.UID]bool
}

func newApprovalRules() approvalRules {
	return approvalRules{
		good: sets.New[string](), exempt: sets.New[types.UID](), lostApproval: sets.New[types.UID](),
		completed: sets.New[types.UID](), waysBack: sets.New[types.UID](), inherited: map[types.UID]bool{},
	}
}

// versionOf is equal for revisions with the same template and the same copies of configuration.
func (w *world) versionOf(r *revision.Revision) string {
	spec := r.Spec.Template.Spec
	spec.ReadinessGates = nil
	return fmt.Sprint(w.attempts[r.UID].config.Spec.Template.Labels, spec.String())
}

func (w *world) hasApproval(r *revision.Revision) bool {
	plan, _ := release.Of(w.attempts[r.UID].config)
	return slices.ContainsFunc(plan.Steps, func(step release.Step) bool { return step.Approve })
}

// noteCreation judges a new revision by the revisions that its creator knew of.
func (p *process) noteCreation(r *revision.Revision) {
	if !p.owns(r.ReplicationController) {
		return
	}
	known := p.cache.Input(p.cache.Config(key)).Revisions
	serving, version, a := known.Serving(), p.versionOf(r), p.attempts[r.UID]
	guarded := serving != nil && (p.hasApproval(serving) || p.inherited[serving.UID])
	switch {
	case serving == nil:
		p.exempt.Insert(r.UID)
	case (p.good.Has(version) || !p.sawLastCompletion(serving)) && (version != p.versionOf(serving) || p.versionOf(known.Newest()) != version):
		p.exempt.Insert(r.UID)
		p.waysBack.Insert(r.UID)
		p.inherited[r.UID] = guarded && p.history().Get(r.Number).WayBack
	case guarded && !p.hasApproval(r):
		p.lostApproval.Insert(r.UID)
	}
	// The user behind an undo --now who may approve has approved it.
	if asked := change.Of(a.config); asked.Now && asked.MayApprove && a.immediate {
		a.approvals, a.skipsAll = 1, true
	}
}

func (w *world) sawLastCompletion(serving *revision.Revision) bool {
	return w.versionOf(serving) == w.serving
}

func (w *world) history() history.History { return history.Of(w.config, w.revisions()) }

func (w *world) isImmediate(rc *corev1.ReplicationController) bool {
	entry := w.history().Get(revision.From(rc).Number)
	return w.owns(rc) && entry != nil && entry.Now
}

// dueApproval returns the first step whose approval nobody has given. It has no pods for a plan that has lost its approval.
func (w *world) dueApproval(r *revision.Revision) (release.Step, bool) {
	a := w.attempts[r.UID]
	if !w.owns(r.ReplicationController) || w.exempt.Has(r.UID) || w.completed.Has(r.UID) || a.skipsAll {
		return release.Step{}, false
	}
	plan, _ := release.Of(a.config)
	for i, step := range plan.Steps {
		if step.Approve && !a.approvedSteps.Has(i+1) && (!a.immediate || a.approvals == 0) {
			return step, true
		}
	}
	return release.Step{}, w.lostApproval.Has(r.UID) && a.approvals == 0
}

// checkApproved is the property that no template serves beyond its step without its approval, unless it is a way back.
// It judges each write of the server or a deployer, to any revision.
func (p *process) checkApproved(before, after *revision.Revision) {
	step, due := p.dueApproval(after)
	completes := after.Phase() == revision.Complete && before.Phase() != revision.Complete
	asked := func(r *revision.Revision) int { return ptr.Deref(ptr.Deref(r.Traffic(), revision.Traffic{}).Asked, 0) }
	switch {
	case !due && completes && p.owns(after.ReplicationController):
		p.noteCompletion(after)
	case !due:
	case completes:
		p.violate("%s completes without its approval", after.Name)
	case after.Size() > max(before.Size(), step.Pods.Of(int(p.cache.Config(key).Spec.Replicas))):
		p.violate("%s grows to %d pods without its approval", after.Name, after.Size())
	case asked(after) > max(asked(before), ptr.Deref(step.Traffic, 0)):
		p.violate("%s asks for %d%% of the traffic without its approval", after.Name, asked(after))
	}
}

// noteCompletion withdraws the versions that a way back has left or passed over.
func (w *world) noteCompletion(r *revision.Revision) {
	w.completed.Insert(r.UID)
	w.serving = w.versionOf(r)
	if backTo := change.Of(w.attempts[r.UID].config).BackTo; backTo > 0 && w.exempt.Has(r.UID) && w.history().Get(r.Number).Undo {
		for _, left := range w.revisions() {
			if backTo < left.Number && left.Number < r.Number && w.completed.Has(left.UID) {
				w.good.Delete(w.versionOf(left))
			}
		}
	}
	w.good.Insert(w.serving)
}

func (w *world) waitBeforeStart() history.Wait {
	newest := w.revisions().Newest()
	if w.steps == "" && w.rules == nil || newest == nil || newest.Cancelled() {
		return history.Wait{}
	}
	return w.history().WaitOf(w.config, w.revisions(), newest, w.policies, w.clock.Now())
}

func (w *world) waitsBeforeStart() bool { return w.waitBeforeStart().AwaitsApproval() || w.blocked() }

// tryShortcut does one of the things that once took a change past its approval.
func (w *world) tryShortcut(revisions revision.List, latest *revision.Revision) {
	switch waiting := w.needsPerson(); {
	case waiting != nil && steps.Of(waiting).HeldBy() == "" && !w.attempts[waiting.UID].skipsAll && w.chance(2):
		w.forge(waiting.Copy())
	case w.chance(3):
		// The server steers no Service that the config's plan has stopped naming, so a rollout that needs it may fail.
		if w.planRemoved = !w.planRemoved; w.planRemoved && w.hasTraffic {
			for _, r := range revisions {
				w.attempts[r.UID].excused = true
			}
		}
		w.editTemplate()
	case latest != nil && w.chance(2):
		w.editConfig("rolls out the same template", func(c *appsv1.DeploymentConfig) { c.Status.LatestVersion++ })
	case len(revisions) > 0:
		earlier := w.attempts[pick(w, revisions...).UID].config
		w.editConfig("applies an earlier template", change.Change{Revision: w.config.Status.LatestVersion + 1}.NoteOn, func(c *appsv1.DeploymentConfig) {
			c.Spec.Template, c.Spec.Selector = earlier.Spec.Template, earlier.Spec.Selector
		})
	}
}

// forge edits a waiting revision as an editor of the namespace can.
func (w *world) forge(r *revision.Revision) {
	if _, due := w.dueApproval(r); !due {
		return
	}
	state, _ := r.State()
	switch started := r.Phase().Started(); {
	case !started || w.chance(3):
		w.note("user: marks %s as complete", r.Name)
		r.SetPhase(revision.Complete)
		w.attempts[r.UID].excused = true
	case w.chance(2):
		w.note("user: writes an approval into %s", r.Name)
		state.Approvals = append(state.Approvals, revision.Approval{By: "approver", AllSteps: true})
		r.SetState(state)
	default:
		w.note("user: moves %s past its steps", r.Name)
		state.Stage, state.Step = "shift", nil
		r.SetState(state)
	}
	w.storeController(*r.ReplicationController, false)
}
