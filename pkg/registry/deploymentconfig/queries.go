package deploymentconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// trialTimeout bounds all queries of one request, within the timeout of the host.
const trialTimeout = 45 * time.Second

// queriesREST runs the queries of a release plan, and those of the namespace's policies, against the serving revision.
type queriesREST struct{ subresource }

var _ rest.Connecter = (*queriesREST)(nil)

func (*queriesREST) New() runtime.Object { return &apps.DeploymentConfig{} }

func (*queriesREST) NewConnectOptions() (runtime.Object, bool, string) { return nil, false, "" }

func (*queriesREST) ConnectMethods() []string { return []string{http.MethodPost} }

// Connect takes a plan's text as a JSON string, and answers with a JSON list of checks.Finding. The config need not exist.
// Whoever may update the config could have the same queries run by a rollout.
func (r *queriesREST) Connect(ctx context.Context, name string, _ runtime.Object, responder rest.Responder) (http.Handler, error) {
	if allowed, err := r.storage.may(ctx, "update", configResource, "", name); !allowed {
		return nil, cmp.Or[error](err, apierrors.NewForbidden(configResource, name, fmt.Errorf("%s may not update it, and so may not run its queries", userName(ctx))))
	}
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		findings, err := r.try(ctx, name, request.Body)
		if err != nil {
			responder.Error(err)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, findings, response)
	}), nil
}

func (r *queriesREST) try(ctx context.Context, name string, body io.Reader) ([]checks.Finding, error) {
	var text string
	if err := json.NewDecoder(body).Decode(&text); err != nil {
		return nil, apierrors.NewBadRequest("the body must be a release plan in a JSON string: " + err.Error())
	}
	config := &appsv1.DeploymentConfig{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
	if text != "" {
		config.Annotations[extension.ReleaseAnnotation] = text
	}
	plan, mistakes := release.Of(config)
	if len(mistakes) > 0 {
		return nil, apierrors.NewInvalid(appsv1.ConfigKind.GroupKind(), name, apierror.First(mistakes))
	}
	all := slices.Concat(r.storage.host.Policies(genericrequest.NamespaceValue(ctx)).Checks(), plan.Checks)
	subject, err := r.serving(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	findings := []checks.Finding{}
	for _, check := range all {
		query, is := check.Metric.(checks.Query)
		if !is {
			continue
		}
		if finding := query.Try(ctx, checks.Sources{Prometheus: r.storage.host.Prometheus}, subject); finding.Message != "" {
			finding.Check, finding.Message = check.Name, revision.OneLine(finding.Message)
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

// serving returns a subject without pods if no revision serves.
func (r *queriesREST) serving(ctx context.Context, name string) (checks.Subject, error) {
	first := revision.From(&corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Namespace: genericrequest.NamespaceValue(ctx), Name: revision.Name(name, 1)}})
	subject, host := checks.Subject{Revision: first, Previous: first}, r.storage.host.Client.CoreV1()
	config, err := r.storage.config(ctx, name)
	if err != nil {
		return subject, apierror.IgnoreNotFound(err)
	}
	revisions, err := revision.Fetch(ctx, host, config)
	serving := revisions.Serving()
	if serving == nil {
		return subject, err
	}
	subject.Revision, subject.Previous = serving, serving
	const enoughPods = 100
	pods, err := host.Pods(config.Namespace).List(ctx, metav1.ListOptions{LabelSelector: revision.PodRevisionLabel + "=" + serving.Name, Limit: enoughPods})
	if err != nil {
		return subject, err
	}
	for i := range pods.Items {
		subject.Pods = append(subject.Pods, &pods.Items[i])
	}
	return subject, nil
}
