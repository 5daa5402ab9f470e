package deploymentconfig

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// diffREST serves the difference between two revisions' copies of configuration. Its callers need no right to ConfigMaps or Secrets.
type diffREST struct{ subresource }

var _ rest.Connecter = (*diffREST)(nil)

func (*diffREST) New() runtime.Object { return &apps.DeploymentConfig{} }

func (*diffREST) NewConnectOptions() (runtime.Object, bool, string) { return nil, false, "" }

func (*diffREST) ConnectMethods() []string { return []string{http.MethodGet} }

// Connect answers with a JSON list of copyclient.KeyChange. The query parameters from and to are the numbers of the revisions.
func (r *diffREST) Connect(ctx context.Context, name string, _ runtime.Object, responder rest.Responder) (http.Handler, error) {
	config, err := r.storage.config(ctx, name)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		changes, err := r.compare(ctx, config, request.URL.Query())
		if err != nil {
			responder.Error(err)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, changes, response)
	}), nil
}

func (r *diffREST) compare(ctx context.Context, config *appsv1.DeploymentConfig, query url.Values) ([]copyclient.KeyChange, error) {
	from, err := r.copiesOf(ctx, config, "from", query)
	if err != nil {
		return nil, err
	}
	to, err := r.copiesOf(ctx, config, "to", query)
	if err != nil {
		return nil, err
	}
	return copyclient.Compare(ctx, r.storage.host.Client.CoreV1(), types.NamespacedName{Namespace: config.Namespace, Name: config.Name}, from, to)
}

// copiesOf maps the ConfigMaps and Secrets of the revision that a query parameter names to their copies.
func (r *diffREST) copiesOf(ctx context.Context, config *appsv1.DeploymentConfig, parameter string, query url.Values) (map[references.Object]string, error) {
	number, err := strconv.ParseInt(query.Get(parameter), 10, 32)
	if err != nil || number < 1 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the parameter %s must be the number of a revision", parameter))
	}
	found, err := r.storage.revision(ctx, config, number)
	if found == nil {
		return nil, cmp.Or[error](err, apierrors.NewNotFound(corev1.Resource("replicationcontrollers"), revision.Name(config.Name, number)))
	}
	return found.Copies(), nil
}
