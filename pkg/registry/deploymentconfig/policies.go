package deploymentconfig

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// noteForPolicies overrules what the user sent in the annotations that policies rely on, and records the user as an author.
func (h Host) noteForPolicies(ctx context.Context, config, old *appsv1.DeploymentConfig) {
	delete(config.Annotations, extension.PolicyPlanAnnotation)
	if history.KeepAuthors(config, old); len(h.Policies(genericrequest.NamespaceValue(ctx))) > 0 {
		history.NoteAuthor(config, old, userName(ctx))
	}
}

// policyWarnings say what the rollout of a change will wait for. The write itself is always accepted, so that Git stays in sync.
func (h Host) policyWarnings(ctx context.Context, config, old *appsv1.DeploymentConfig) (warnings []string) {
	policies := h.Policies(genericrequest.NamespaceValue(ctx))
	own, _ := release.Of(config)
	giver := policies.StepsFor(config)
	if giver == nil && own.Route != "" && !own.SteersTraffic() {
		warnings = append(warnings, fmt.Sprintf("%s: has no effect, because neither the plan nor a ReleasePolicy has steps", release.Path.Child("route")))
	}
	if len(policies) == 0 || config.Spec.Template == nil {
		return warnings
	}
	rollsOut := config.Status.LatestVersion > old.Status.LatestVersion || !revision.SameTemplate(config, old)
	replaced := giver != nil && len(own.Steps) > 0 && config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling
	if replaced && (rollsOut || config.Annotations[extension.ReleaseAnnotation] != old.Annotations[extension.ReleaseAnnotation]) {
		warnings = append(warnings, fmt.Sprintf("%s: the steps of the ReleasePolicy %s replace these", release.Path.Child("steps"), giver.Name))
	}
	if !rollsOut {
		return warnings
	}
	waits := func(format string, args ...any) {
		warnings = append(warnings, revision.OneLine("unless it is a way back, the rollout will wait: "+fmt.Sprintf(format, args...)))
	}
	if _, unfit := policies.Plan(config, history.NextRollout(config)); unfit != nil {
		waits("%v", unfit)
	}
	if hold := policies.FreezeAt(time.Now()); hold.Reason != "" {
		waits("%s", hold.Message)
	}
	if count, name := policies.Approvals(); count > 0 {
		waits("the ReleasePolicy %s requires approvals by people who did not write the change: %d", name, count)
	}
	return warnings
}

type overrideREST struct{ approveREST }

// Create takes the latest revision past all ReleasePolicies, and records who did so and why.
func (r *overrideREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	reason := strings.TrimSpace(body.(*apps.DeploymentApproval).Reason)
	if reason == "" {
		return nil, apierrors.NewInvalid(appsv1.ConfigKind.GroupKind(), name, field.ErrorList{field.Required(field.NewPath("reason"), "an override needs one, for the history")})
	}
	config, err := r.decide(ctx, name, body, validate, options, history.History.Override)
	if err != nil {
		return nil, err
	}
	now := metav1.Now()
	_, err = r.storage.host.Client.CoreV1().Events(config.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: appsv1.ConfigKind.Kind, Namespace: config.Namespace, Name: name, UID: config.UID},
		Type:           corev1.EventTypeWarning, Reason: "PolicyOverridden", Source: corev1.EventSource{Component: version.Component}, Count: 1, FirstTimestamp: now, LastTimestamp: now,
		Message: revision.OneLine(fmt.Sprintf("%s has taken %s past the ReleasePolicies: %s", userName(ctx), revision.Name(name, config.Status.LatestVersion), reason)),
	}, metav1.CreateOptions{DryRun: options.DryRun})
	if err != nil {
		warning.AddWarning(ctx, "", "the override is in the history, but its event could not be sent: "+err.Error())
	}
	return asInternal(config), nil
}
