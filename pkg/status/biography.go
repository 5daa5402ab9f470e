package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Biography is what people are told of a revision. Names come from the config's history, which only the server writes.
type Biography struct {
	Revision  int64          `json:"revision"`
	Phase     revision.Phase `json:"phase"`
	Serving   bool           `json:"serving"`
	Withdrawn bool           `json:"withdrawn"`
	// By is the user who caused it, and Trigger the trigger that started it.
	By      string `json:"by,omitempty"`
	Trigger string `json:"trigger,omitempty"`
	Cause   string `json:"cause,omitempty"`
	// BackTo is the revision that it returned to. Undo says that a user named it, and Reason is what they gave.
	BackTo    int64              `json:"backTo,omitempty"`
	Undo      bool               `json:"undo,omitempty"`
	Now       bool               `json:"now,omitempty"`
	Reason    string             `json:"reason,omitempty"`
	Approvals []history.Approval `json:"approvals,omitempty"`
	// Policies names the ReleasePolicies that selected it, and MorePolicies counts those that it leaves out.
	Policies     []string `json:"policies,omitempty"`
	MorePolicies int      `json:"morePolicies,omitempty"`
	// Ending is set if a user is known to have ended it. Outcome says how any rollout that failed has ended.
	Ending  *history.Ending `json:"ending,omitempty"`
	Outcome string          `json:"outcome,omitempty"`
	// Unverified says that By was read from the revision, which the namespace's editors can change.
	Unverified bool `json:"unverified,omitempty"`
}

// BiographyOf takes the history and all revisions of the config.
func BiographyOf(h history.History, revisions revision.List, r *revision.Revision) Biography {
	entry := h.Get(r.Number)
	if entry == nil { // It is too old for the history.
		entry = history.Of(&appsv1.DeploymentConfig{}, revision.List{r}).Get(r.Number)
	}
	b := Biography{
		Revision: r.Number, Phase: r.Phase(), Serving: r == revisions.Serving(), Withdrawn: h.IsWithdrawn(r.Number, revisions),
		By: entry.By, Unverified: entry.Adopted && entry.By != "", Cause: cmp.Or(r.Annotations[revision.ChangeCauseAnnotation], r.Cause(), r.Reason()),
		BackTo: entry.BackTo, Undo: entry.Undo, Now: entry.Now, Reason: entry.Reason, Approvals: entry.Approvals, Ending: h.EndingOf(r),
		Policies: entry.Policies.Names, MorePolicies: entry.Policies.More,
	}
	if was, err := r.SharedConfig(); err == nil {
		b.Trigger = trigger.Fired(was)
	}
	switch {
	case b.Ending != nil:
		b.Outcome = b.Ending.String()
	case r.Cancelled() && r.Reason() == revision.ReasonSuperseded:
		b.Outcome = fmt.Sprintf("superseded by revision %d", r.Number+1)
	case r.Phase() == revision.Failed && r.Reason() != b.Cause:
		b.Outcome = r.Reason()
	}
	return b
}

const unverifiedMark = " (unverified)"

// Author is the user behind the revision, or else the trigger.
func (b Biography) Author() string {
	if b.Unverified {
		return b.By + unverifiedMark
	}
	return cmp.Or(b.By, b.Trigger, "-")
}

// Story says what caused the revision, who approved it, and how it ended.
func (b Biography) Story() string {
	parts := []string{b.Cause}
	if b.By != "" && b.Trigger != "" {
		parts = append(parts, b.Trigger)
	}
	switch {
	case b.Now:
		parts = append(parts, history.WithReason(fmt.Sprintf("undo --now to revision %d", b.BackTo), b.Reason))
	case b.Undo:
		parts = append(parts, history.WithReason(fmt.Sprintf("undo to revision %d", b.BackTo), b.Reason))
	case b.BackTo > 0:
		parts = append(parts, fmt.Sprintf("the same as revision %d", b.BackTo))
	}
	for _, approval := range b.Approvals {
		text := approval.String()
		if approval.Adopted {
			text += unverifiedMark
		}
		if approval.Expired && b.Phase != revision.Failed {
			text += ", which no longer counts"
		}
		parts = append(parts, text)
	}
	if parts = append(parts, b.Outcome); b.Withdrawn {
		parts = append(parts, "withdrawn")
	}
	for i, part := range parts {
		parts[i] = revision.OneLine(part)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// TimeTaken is how long the revision's rollout took, or has taken so far.
func TimeTaken(r *revision.Revision) string {
	state, _ := r.State()
	if state.StartedAt.IsZero() || r.Phase() == revision.New {
		return "-"
	}
	return duration.HumanDuration(cmp.Or(state.EndedAt, time.Now()).Sub(state.StartedAt))
}

// Images lists the images of a template, with short digests.
func Images(template *corev1.PodTemplateSpec) string {
	var images []string
	for _, container := range ptr.Deref(template, corev1.PodTemplateSpec{}).Spec.Containers {
		name, digest, pinned := strings.Cut(container.Image, "@sha256:")
		if pinned {
			name += "@" + digest[:min(len(digest), 12)]
		}
		images = append(images, name)
	}
	return strings.Join(images, ",")
}
