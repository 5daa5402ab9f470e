package deploymentconfig

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

// notifyREST sends a trial message from the server, as it sends real ones.
type notifyREST struct {
	subresource
	// trials allows each namespace one at a time.
	trials *tenantlimit.Semaphores[string]
}

var _ rest.Connecter = (*notifyREST)(nil)

func (*notifyREST) New() runtime.Object { return &apps.DeploymentConfig{} }

func (*notifyREST) NewConnectOptions() (runtime.Object, bool, string) { return nil, false, "" }

func (*notifyREST) ConnectMethods() []string { return []string{http.MethodPost} }

// Connect answers with a JSON list of notify.TrialResult. The parameter secret, which may be repeated, chooses receivers. The config need not exist.
func (r *notifyREST) Connect(ctx context.Context, name string, _ runtime.Object, responder rest.Responder) (http.Handler, error) {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		results, err := r.tryAll(ctx, name, request.URL.Query()["secret"])
		if err != nil {
			responder.Error(err)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, results, response)
	}), nil
}

func (r *notifyREST) tryAll(ctx context.Context, name string, chosen []string) ([]notify.TrialResult, error) {
	namespace, host := genericrequest.NamespaceValue(ctx), r.storage.host
	release, acquired := r.trials.TryAcquire(namespace)
	if !acquired {
		return nil, apierrors.NewTooManyRequests("another trial of the namespace's notifications is under way", 1)
	}
	defer release()
	list, err := host.Client.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: extension.NotifyLabel, Limit: notify.MaxTeamSecrets})
	if err != nil {
		return nil, err
	}
	var labelled []*corev1.Secret
	for i := range list.Items {
		labelled = append(labelled, &list.Items[i])
	}
	results := []notify.TrialResult{}
	for _, s := range notify.Subscriptions(host.Policies(namespace), labelled) {
		if result := (notify.TrialResult{Receiver: s.Receiver}); (len(chosen) == 0 || slices.Contains(chosen, s.Secret)) && !slices.Contains(results, result) {
			results = append(results, result)
		}
	}
	var trying errgroup.Group
	for i := range results {
		trying.Go(func() error { return r.try(ctx, notify.Trial(namespace, name, userName(ctx)), &results[i]) })
	}
	return results, trying.Wait()
}

// try sends nothing unless the user may read the receiver's Secret, and so could post to it anyway.
func (r *notifyREST) try(ctx context.Context, event notify.Event, result *notify.TrialResult) error {
	host, namespace := r.storage.host, event.Data.Namespace
	if result.OfPolicy {
		namespace = host.Namespace
	}
	allowed, err := r.storage.may(genericrequest.WithNamespace(ctx, namespace), "get", corev1.Resource("secrets"), "", result.Secret)
	if result.Skipped = !allowed; !allowed {
		return err
	}
	secret, err := host.Client.CoreV1().Secrets(namespace).Get(ctx, result.Secret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return err
	}
	answer, err := host.Notifications.Send(ctx, event, result.Receiver, secret)
	if result.Answer = strings.TrimSuffix(answer.Status+": "+answer.Body, ": "); err != nil {
		result.Error = err.Error()
	}
	return nil
}
