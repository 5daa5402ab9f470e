package dashboard

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// right is a verb on a config, or on one of its subresources.
type right struct{ verb, subresource string }

// offer is a button, and the confirmation that it opens.
type offer struct {
	Action, Label string
	// Question names the revision, and Consequence says what will happen.
	Question, Consequence string
	// Seen is the fingerprint of what the page shows, and To the revision to which an undo goes.
	Seen string
	To   int64
	// Style is "primary", "danger" or empty.
	Style       string
	TakesReason bool
}

// fingerprint changes when an action would no longer mean what the page said. It stays the same when only pods and measurements change.
func (o observed) fingerprint() string {
	facts := fmt.Append(nil, o.config.UID, " ", o.config.Status.LatestVersion, o.config.Spec.Paused)
	if o.config.Spec.Paused {
		facts = fmt.Append(facts, " ", o.config.Generation) // Resuming rolls out whatever has been changed.
	}
	if latest := o.latest(); latest != nil {
		progress := o.history.Progress(latest)
		facts = fmt.Append(facts, " ", latest.UID, " ", latest.ConfigDigest(), " ", latest.Phase(), " ", latest.Cancelled(), progress.StartedAt.UnixNano(), o.step(), progress.HeldBy() != "")
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(facts))
}

// step is that of the latest rollout, or 0.
func (o observed) step() int32 {
	if latest := o.latest(); latest != nil && steps.Of(latest).Step != nil {
		return int32(steps.Of(latest).Step.Number)
	}
	return 0
}

// may remembers the cluster's answer while the page is open. The cluster still judges the action itself.
func (l *releaseLoader) may(ctx context.Context, rights ...right) bool {
	for _, needed := range rights {
		if _, known := l.rights[needed]; !known {
			review, err := l.Client.Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: needed.verb, Group: appsv1.GroupName, Resource: "deploymentconfigs", Subresource: needed.subresource, Namespace: l.key.Namespace, Name: l.key.Name,
				}},
			}, metav1.CreateOptions{})
			if err != nil {
				return false
			}
			l.rights[needed] = review.Status.Allowed
		}
		if !l.rights[needed] {
			return false
		}
	}
	return true
}

// offers returns what the state of the config allows and the user may do.
func (l *releaseLoader) offers(ctx context.Context, o observed) (all []offer, withheld string) {
	latest, paused := o.latest(), o.config.Spec.Paused
	subject := fmt.Sprintf("revision %d of %s", o.config.Status.LatestVersion, l.key)
	add := func(applies bool, action, label, style, question, consequence string) {
		if kind := actions[action]; applies && l.may(ctx, kind.rights...) {
			all = append(all, offer{Action: action, Label: label, Style: style, Question: question, Consequence: consequence, Seen: o.fingerprint(), TakesReason: kind.takesReason})
		}
	}
	goesBack := "No revision serves, so the config is left without pods."
	if serving := o.revisions.Serving(); serving != nil {
		goesBack = fmt.Sprintf("Its pods are removed, and revision %d serves.", serving.Number)
	}
	if latest != nil && latest.Phase().Active() && !latest.Cancelled() {
		progress := o.history.Progress(latest)
		held := progress.HeldBy() != "" && !progress.Overruled()
		decidable := held || health.AwaitsApproval(o.config) && (latest.Phase() == revision.New || progress.Step != nil && progress.Step.AwaitsApproval)
		if decidable && l.may(ctx, actions["approve"].rights...) {
			if err := l.tryApproval(ctx, o); err != nil {
				withheld = err.Error()
			}
		}
		label, question, consequence := "Approve", "Approve "+subject+"?", "Its rollout starts once it has all its approvals."
		switch {
		case held:
			label, question, consequence = "Overrule", "Overrule the failure of "+subject+"?", "The rollout goes on, although "+progress.HeldBy()+"."
		case progress.Step != nil:
			question, consequence = fmt.Sprintf("Approve step %d of %s?", o.step(), subject), "The rollout goes on past this step."
		}
		add(decidable && withheld == "", "approve", label, "primary", question, consequence)
		add(decidable, "reject", "Reject", "danger", "Reject "+subject+"?", goesBack)
		add(true, "cancel", "Cancel", "danger", "Cancel the rollout of "+subject+"?", goesBack)
	}
	add(latest != nil && latest.Phase() == revision.Failed && !paused, "retry", "Retry", "primary", "Retry "+subject+"?", "Its rollout starts again, with its hooks and approvals.")
	add(!paused, "pause", "Pause", "", "Pause "+l.key.String()+fmt.Sprintf(" at revision %d?", o.config.Status.LatestVersion), "A running rollout and all triggers wait until someone resumes it.")
	add(paused, "resume", "Resume", "primary", "Resume "+l.key.String()+fmt.Sprintf(" at revision %d?", o.config.Status.LatestVersion), "A rollout goes on, also past a gate, and any change since the pause rolls out.")
	if target := o.history.UndoTarget(o.revisions, o.config.Status.LatestVersion); target != nil {
		if undo := l.undoOffer(ctx, o, target); undo != nil {
			all = append(all, *undo)
		}
	}
	return all, withheld
}

// tryApproval asks the server in a dry run, since only it knows the policies, and whether the user is an author.
func (l *releaseLoader) tryApproval(ctx context.Context, o observed) error {
	key := o.fingerprint() + o.config.Annotations[extension.HistoryAnnotation]
	err := l.approval.get(key, func() error {
		tried, err := l.Client.Decide(ctx, approval.Approve, l.key.Namespace, o.decision(""), []string{metav1.DryRunAll})
		count := func(h history.History) int { return len(h.Get(o.latest().Number).Valid()) }
		if err == nil && count(history.Of(tried, o.revisions)) == count(o.history) {
			return errors.New("your approval is on record")
		}
		return err
	})
	if errors.As(err, new(apierrors.APIStatus)) || errors.As(err, new(*url.Error)) {
		l.approval.key = "" // That was no answer about the approval.
	}
	return err
}

// undoOffer is nil unless the revision has served, and the user may go back to it.
func (l *releaseLoader) undoOffer(ctx context.Context, o observed, to *revision.Revision) *offer {
	if to.Phase() != revision.Complete || to.Number >= o.config.Status.LatestVersion || o.config.Spec.Paused || !l.may(ctx, actions["undo"].rights...) {
		return nil
	}
	consequence := fmt.Sprintf("A new revision rolls out with the template of revision %d, which has %s.", to.Number, status.Images(to.Spec.Template))
	if slices.ContainsFunc(o.config.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool { return params.Automatic }) {
		consequence += " Automatic image triggers become manual."
	}
	return &offer{
		Action: "undo", Label: fmt.Sprint("Undo to ", to.Number), Question: fmt.Sprintf("Undo revision %d of %s, back to revision %d?", o.config.Status.LatestVersion, l.key, to.Number),
		Consequence: consequence, Seen: o.fingerprint(), To: to.Number, TakesReason: true,
	}
}
