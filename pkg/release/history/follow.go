package history

import (
	"slices"
	"strings"
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// maxExpired bounds the approvals of earlier attempts that an entry keeps.
const maxExpired = 5

// follow updates an entry from what has become of its revision. older are the revisions before it.
func (h History) follow(e *Entry, r *revision.Revision, older revision.List) {
	switch phase := r.Phase(); {
	case e.Completed:
	case phase == revision.Complete && (e.cleared(r) || h.servesAlone(r, older)):
		h.complete(e)
	case phase == revision.Failed:
		e.expire(func(time.Time) bool { return true })
	case phase == revision.New:
		// After a quick retry the phase Failed is never seen, but the state still says when the last attempt ended.
		state, _ := r.State()
		if state.EndedAt.IsZero() {
			return
		}
		ofLastAttempt := func(at time.Time) bool { return !at.After(state.EndedAt) }
		if e.expire(ofLastAttempt); e.Ending != nil && ofLastAttempt(e.Ending.At) {
			e.Ending = nil
		}
	}
}

func (h History) complete(e *Entry) {
	e.Completed = true
	// An undo to a version that failed or was withdrawn is a new try of it, and says nothing against the one that it leaves.
	if target := h.Get(e.BackTo); !e.WayBack && (target == nil || !target.Completed || target.Withdrawn) {
		return
	}
	for i := range h {
		h[i].Withdrawn = h[i].Withdrawn || h[i].Completed && e.passesOver(h[i].Revision)
	}
}

// expire makes the next attempt ask for its approvals, and wait for its time, again.
func (e *Entry) expire(given func(at time.Time) bool) {
	for i := range e.Approvals {
		if approval := &e.Approvals[i]; !approval.Expired && given(approval.At) {
			approval.Expired, e.unsaved = true, true
		}
	}
	if !e.Since.IsZero() && given(e.Since) {
		e.Since, e.unsaved = time.Time{}, true
	}
	if !e.ClearedAt.IsZero() && given(e.ClearedAt) {
		e.ClearedAt, e.unsaved = time.Time{}, true
	}
	e.AdoptedAt, e.unsaved = 0, e.unsaved || e.AdoptedAt > 0
	for len(e.Approvals) > maxExpired && e.Approvals[0].Expired {
		e.Approvals = e.Approvals[1:]
	}
}

// servesAlone reports whether a rollout has ended with the only pods. Even if the history lacks its approvals,
// as after a restore of an older config, taking it back would replace the application.
func (h History) servesAlone(r *revision.Revision, older revision.List) bool {
	state, _ := r.State()
	return r.Size() > 0 && !state.EndedAt.IsZero() && !h.havePods(older)
}

// havePods reports whether one of these revisions has completed and still has pods.
func (h History) havePods(revisions revision.List) bool {
	return slices.ContainsFunc(revisions, func(r *revision.Revision) bool {
		entry := h.Get(r.Number)
		return entry != nil && entry.Completed && r.Size() > 0
	})
}

// adopt makes the entry of a revision that this config did not create: one that was restored, orphaned, or stored by release 0.2.
// Its rollout keeps its place, but not an approval that it has yet to use. known says that the stored history has a completed revision.
func (h History) adopt(config *appsv1.DeploymentConfig, older revision.List, r *revision.Revision, known bool) Entry {
	entry := Entry{Revision: r.Number, Digest: r.ConfigDigest(), Decision: Decision{First: h.hasNoneCompleted(older)}}
	// Release 0.2 kept approvals only on the revision. Those count, unless the status shows that they were added later.
	trusted := !Kept(config) && !seenWaiting(config)
	if was, err := r.SharedConfig(); err == nil {
		asked := change.Of(was)
		asked.MayApprove, asked.By, asked.Reason = trusted, userText(asked.By), userText(asked.Reason)
		entry = h.entryFor(was, asked, older, r, r.CreationTimestamp.Time)
	} else if standing := h.standingGuard(r.Number); standing != nil {
		entry.Guard, entry.AsksOnce = standing, "its release plan cannot be read"
	}
	entry.Adopted, entry.Approvals = true, slices.Clone(entry.Approvals)
	progress := steps.Of(r)
	if r.Phase().Started() {
		entry.AdoptedAt = progress.Done() + 1
	}
	for _, approval := range progress.Approvals[:min(len(progress.Approvals), 2*len(progress.Plan.Steps)+2)] {
		used := !r.Phase().Started() || !approval.AllSteps && approval.Step < entry.AdoptedAt || !steps.Remain(progress.State)
		approval.By = userText(approval.By)
		entry.Approvals = append(entry.Approvals, Approval{Approval: approval, Adopted: true, Expired: !used && !trusted})
	}
	if r.Phase() != revision.Complete {
		return entry
	}
	// A complete revision is believed if nothing needed an approval, or if the config knew of no other and it has replaced those before it.
	if entry.Completed = entry.Guard == nil && entry.AsksOnce == "" || !known && !h.havePods(older); entry.Completed {
		h.complete(&entry)
		return entry
	}
	entry.expire(func(time.Time) bool { return true })
	entry.Decision = Decision{Guard: entry.Guard, AsksOnce: "the server did not roll it out"}
	return entry
}

// MaxTextBytes bounds a reason, and a user's name, in the history.
const MaxTextBytes = 256

func userText(text string) string {
	text = revision.OneLine(text)
	return strings.ToValidUTF8(text[:min(len(text), MaxTextBytes)], "")
}
