package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

const (
	// Horizon is how long an event is retried, and so how long after its end a rollout still has events.
	Horizon = time.Hour
	// recentRevisions is how many of a config's revisions have events. The others have had theirs long ago.
	recentRevisions = 5
	maxImages       = 10
)

// Derived is an event, and when its rollout ended. That is zero while the rollout goes on.
type Derived struct {
	Event
	RolloutEnd time.Time
}

// Derive returns the events of a config's recent rollouts in their order. It reads them from what is stored, so a new leader
// finds those that the last one did not get to. Only the events of waiting are no longer there once the wait is over.
func Derive(in rollout.Input) (events []Derived) {
	h := in.History()
	for _, r := range in.Revisions[max(len(in.Revisions)-recentRevisions, 0):] {
		state, err := r.State()
		entry := h.Get(r.Number)
		if entry == nil || err != nil && r.Phase() != revision.New || !r.Phase().Active() && in.Now.Sub(state.EndedAt) > Horizon {
			continue
		}
		d := deriver{in: in, r: r, entry: entry, ending: h.EndingOf(r), state: state, data: dataOf(status.BiographyOf(h, in.Revisions, r), r)}
		d.attempt()
		events = append(events, d.events...)
	}
	return events
}

func dataOf(b status.Biography, r *revision.Revision) Data {
	data := Data{Namespace: r.Namespace, Name: r.ConfigName, Revision: r.Number, Images: []string{}, Approvers: []string{}, Cause: revision.AsDetail(b.Cause)}
	if b.By+b.Trigger != "" {
		data.Author = revision.AsDetail(b.Author())
	}
	containers := cmp.Or(r.Spec.Template, &corev1.PodTemplateSpec{}).Spec.Containers
	for _, container := range containers[:min(len(containers), maxImages)] {
		data.Images = append(data.Images, revision.AsDetail(container.Image))
	}
	return data
}

// deriver collects the events of one revision.
type deriver struct {
	in     rollout.Input
	r      *revision.Revision
	entry  *history.Entry
	ending *history.Ending
	state  revision.State
	// data has the approvers so far.
	data   Data
	events []Derived
}

// add takes what tells the event from the revision's others.
func (d *deriver) add(kind policyv1.RolloutEvent, identity string, at time.Time, step int, by, reason string) {
	event := Derived{Event: Event{ID: uuid.NewSHA1(uuid.Nil, fmt.Append(nil, d.r.UID, " ", identity)).String(), Type: kind, Time: at.UTC(), Data: d.data}}
	event.Data.Step, event.Data.By, event.Data.Reason = step, by, revision.OneLine(reason)
	if d.r.Phase().Finished() {
		event.RolloutEnd = d.state.EndedAt
	}
	d.events = append(d.events, event)
}

func (d *deriver) attempt() {
	isNew := d.r.Phase() == revision.New
	// After a quick retry the phase Failed is never seen. The state is still that of the last attempt.
	if isNew && d.in.Now.Sub(d.state.EndedAt) <= Horizon {
		d.add(policyv1.EventFailed, d.endIdentity(), d.state.EndedAt, 0, "", d.state.Failure)
	}
	started := !isNew && !d.state.StartedAt.IsZero()
	approvals := slices.DeleteFunc(slices.Clone(d.entry.Approvals), func(a history.Approval) bool { return a.Adopted || a.Expired && d.r.Phase() != revision.Failed })
	approvals = d.approvals(approvals, func(a history.Approval) bool { return !started || !a.At.After(d.state.StartedAt) })
	if started {
		d.add(policyv1.EventStarted, fmt.Sprint("started ", d.state.StartedAt.UnixNano()), d.state.StartedAt, 0, "", "")
		progress := steps.Of(d.r)
		for i, step := range progress.Plan.Steps {
			number := i + 1
			if reached := number <= progress.Done() || progress.Step != nil && progress.Step.Number == number; reached && progress.Options.Steps && !skips(progress.Approvals, number) {
				d.add(policyv1.EventStep, fmt.Sprint("step ", d.state.StartedAt.UnixNano(), number), cmp.Or(d.state.EndedAt, d.in.Now), number, "",
					progress.Plan.StepName(number)+": "+steps.Describe(step, int(d.in.Config.Spec.Replicas)))
			}
			approvals = d.approvals(approvals, func(a history.Approval) bool { return a.Step <= number })
		}
	}
	d.approvals(approvals, func(history.Approval) bool { return true })
	if d.r.Phase().Finished() {
		d.outcome()
	} else if d.r == d.in.Revisions.Newest() && !d.r.Cancelled() {
		d.wait()
	}
}

// skips reports whether an approval at an earlier step has left this one out.
func skips(approvals []revision.Approval, number int) bool {
	return slices.ContainsFunc(approvals, func(a revision.Approval) bool { return a.AllSteps && a.Step < number })
}

// approvals adds the events of the leading approvals that are due, and returns the others.
func (d *deriver) approvals(approvals []history.Approval, due func(history.Approval) bool) []history.Approval {
	for ; len(approvals) > 0 && due(approvals[0]); approvals = approvals[1:] {
		a, kind := approvals[0], policyv1.EventApproved
		if a.Override {
			kind = policyv1.EventOverridden
		} else if !slices.Contains(d.data.Approvers, a.By) {
			d.data.Approvers = append(slices.Clip(d.data.Approvers), a.By)
		}
		d.add(kind, fmt.Sprint("approval ", a.At.UnixNano(), a.By), a.At, a.Step, a.By, a.Reason)
	}
	return approvals
}

func (d *deriver) endIdentity() string { return fmt.Sprint("ended ", d.state.EndedAt.UnixNano()) }

func (d *deriver) outcome() {
	switch id, at := d.endIdentity(), d.state.EndedAt; {
	case d.entry.Completed:
		d.add(policyv1.EventCompleted, id, at, 0, "", "")
	case d.r.Phase() == revision.Complete: // Someone has edited the phase, and the server is about to put it right.
	case d.ending != nil:
		d.add(policyv1.EventCancelled, id, at, 0, d.ending.By, d.ending.String())
	case d.r.Cancelled():
		d.add(policyv1.EventCancelled, id, at, 0, "", d.r.Reason())
	default:
		d.add(policyv1.EventFailed, id, at, 0, "", cmp.Or(d.state.Failure, d.r.Reason()))
	}
}

// wait adds what the rollout waits for now.
func (d *deriver) wait() {
	progress, step := d.in.History().Progress(d.r), 0
	if progress.Step != nil {
		step = progress.Step.Number
	}
	add := func(kind policyv1.RolloutEvent, identity, reason string) {
		d.add(kind, fmt.Sprint(kind, d.state.StartedAt.UnixNano(), d.state.EndedAt.UnixNano(), step, " ", identity), d.in.Now, step, "", reason)
	}
	switch hold, before := d.in.PolicyHold(), d.in.WaitBeforeStart(); {
	case progress.HeldBy() != "" && !progress.Overruled():
		add(policyv1.EventHeld, "", progress.HeldBy())
	case hold.Reason == appsv1.ReasonFrozen:
		add(policyv1.EventFrozen, hold.Message, hold.Message)
	case hold.Reason != "":
		add(policyv1.EventHeld, hold.Message, hold.Message)
	case before.AwaitsApproval():
		add(policyv1.EventAwaitingApproval, strconv.Itoa(len(d.entry.Valid())), before.Approval)
	case progress.Step != nil && progress.Step.AwaitsApproval:
		add(policyv1.EventAwaitingApproval, "", progress.Plan.StepName(step)+" asks for it")
	case progress.Gate != nil && d.in.Config.Spec.Paused:
		d.data.Gate = revision.AsDetail(strings.Join(progress.Gate.Gates, ","))
		add(policyv1.EventAwaitingApproval, d.data.Gate, "it has paused at the gate "+d.data.Gate)
	}
}
