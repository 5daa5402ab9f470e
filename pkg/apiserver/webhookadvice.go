package apiserver

import (
	"context"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
)

// webhookAdvice wraps the admission chain, and adds advice to the error for an unreachable webhook. Network policies
// often let only the control plane call a webhook, and for configs the call comes from this server's pods.
type webhookAdvice struct {
	admission.Interface
	// namespace is the server's own.
	namespace string
}

var (
	_ admission.MutationInterface   = webhookAdvice{}
	_ admission.ValidationInterface = webhookAdvice{}
)

// unreachableWebhook has to match text: the library's webhook plugins flatten their typed errors into a Status.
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
