package apiserver

import (
	"context"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
)

// webhookAdvice explains a webhook that cannot be reached. Its owners expect calls from the control plane only,
// and often admit no others. The admission chain within both mutates and validates.
type webhookAdvice struct {
	admission.Interface
	// namespace is the server's own.
	namespace string
}

var (
	_ admission.MutationInterface   = webhookAdvice{}
	_ admission.ValidationInterface = webhookAdvice{}
)

// unreachableWebhook matches text, because the webhook plugins pass their errors on as a Status.
var unreachableWebhook = regexp.MustCompile(`(?i)failed calling webhook .*(dial tcp|deadline exceeded|timeout|connection reset|EOF)`)

func (w webhookAdvice) Admit(ctx context.Context, request admission.Attributes, objects admission.ObjectInterfaces) error {
	return w.advise(w.Interface.(admission.MutationInterface).Admit(ctx, request, objects))
}

func (w webhookAdvice) Validate(ctx context.Context, request admission.Attributes, objects admission.ObjectInterfaces) error {
	return w.advise(w.Interface.(admission.ValidationInterface).Validate(ctx, request, objects))
}

func (w webhookAdvice) advise(err error) error {
	// An internal error has the wrapped error as its only cause, with no type.
	cause, _ := apierrors.StatusCause(err, "")
	if !apierrors.IsInternalError(err) || !unreachableWebhook.MatchString(cause.Message) {
		return err
	}
	return apierrors.NewInternalError(fmt.Errorf(
		"%s; for DeploymentConfigs, webhooks are called from the dc-apiserver pods in the namespace %s and not from the control plane, so check that no NetworkPolicy or firewall blocks them",
		cause.Message, w.namespace))
}
