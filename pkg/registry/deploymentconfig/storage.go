// Package deploymentconfig stores DeploymentConfigs and serves their subresources.
package deploymentconfig

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

// Host is the cluster that the server extends.
type Host struct {
	Client   kubernetes.Interface
	Metadata metadata.Interface
	// Namespace is the server's own. The dry runs of pod templates are made there.
	Namespace  string
	Key        serverkey.Source
	Authorizer authorizer.UnconditionalAuthorizer
	// Configs reaches this API through the host, as User.
	Configs appsclient.DeploymentConfigsGetter
	User    string

	Prometheus    checks.Querier
	Notifications *notify.Sender
	// Policies returns the ReleasePolicies that select a namespace.
	Policies func(namespace string) policy.Set
}

// ImageResolver asks a registry for the image that a trigger's tag points to.
type ImageResolver interface {
	Resolve(ctx context.Context, config *appsv1.DeploymentConfig, from corev1.ObjectReference) (image.Answer, error)
}

// Storage serves the resource deploymentconfigs.
type Storage struct {
	*genericregistry.Store
	// intact fails once the store has been emptied or restored under the running server.
	intact func(context.Context) error

	// serverStore is the same store with serverStrategy, for the server's edits, which may change spec and status at once.
	serverStore *genericregistry.Store
	// statusStore and triggerStore have the strategies for the writes of the config controller and of triggers.
	statusStore, triggerStore *genericregistry.Store
	host                      Host
	images                    ImageResolver
}

var (
	_ rest.StandardStorage    = (*Storage)(nil)
	_ rest.ShortNamesProvider = (*Storage)(nil)
	_ rest.CategoriesProvider = (*Storage)(nil)
)

// NewStorage opens the store.
func NewStorage(options generic.RESTOptionsGetter, host Host, images ImageResolver, intact func(context.Context) error) (*Storage, error) {
	users := strategy{Strategy: base.NewStrategy(Scheme), host: host}
	store := &genericregistry.Store{
		NewFunc:                   func() runtime.Object { return &apps.DeploymentConfig{} },
		NewListFunc:               func() runtime.Object { return &apps.DeploymentConfigList{} },
		DefaultQualifiedResource:  configResource,
		SingularQualifiedResource: appsv1.Resource("deploymentconfig"),
		CreateStrategy:            users,
		UpdateStrategy:            users,
		DeleteStrategy:            users,
		ResetFieldsStrategy:       users,
		TableConvertor:            table,
	}
	if err := store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: options}); err != nil {
		return nil, err
	}
	// Each deletion first writes to the config's revisions, and a whole collection has to fit into one request.
	store.DeleteCollectionWorkers = max(store.DeleteCollectionWorkers, 8)
	with := func(strategy rest.RESTUpdateStrategy) *genericregistry.Store {
		other := *store
		other.UpdateStrategy = strategy
		return &other
	}
	s := &Storage{
		Store: store, intact: intact, host: host, images: images, serverStore: with(serverStrategy{users}),
		statusStore: with(controllerStrategy{statusStrategy{serverStrategy{users}}}), triggerStore: with(triggerStrategy{serverStrategy{users}}),
	}
	store.BeginCreate, store.BeginUpdate = s.beginCreate, s.beginUpdate
	return s, nil
}

// beginCreate and beginUpdate hold the checks that fail with another code than validation's 422.

func (s *Storage) beginCreate(ctx context.Context, object runtime.Object, _ *metav1.CreateOptions) (_ genericregistry.FinishFunc, err error) {
	edit(object, func(config *appsv1.DeploymentConfig) { err = s.reviewPlan(ctx, config, &appsv1.DeploymentConfig{}) })
	return base.NothingToFinish, err
}

func (s *Storage) beginUpdate(ctx context.Context, object, stored runtime.Object, _ *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
	err := apierror.ManyInMetadata(appsv1.ConfigKind.GroupKind(), object)
	if err == nil {
		edit(object, func(config *appsv1.DeploymentConfig) {
			err = cmp.Or(s.reviewPlan(ctx, config, asV1(stored)), s.reviewUndo(ctx, config, asV1(stored)))
		})
	}
	return base.NothingToFinish, err
}

// Resources maps the resource and its subresources to what serves them.
func (s *Storage) Resources() map[string]rest.Storage {
	name := configResource.Resource
	return map[string]rest.Storage{
		name:                  s,
		name + "/status":      newStatusREST(s),
		name + "/scale":       &scaleREST{subresource{s}},
		name + "/instantiate": &instantiateREST{action{subresource{s}}},
		name + "/cancel":      &cancelREST{action{subresource{s}}},
		name + "/retry":       &retryREST{action{subresource{s}}},
		name + "/approve":     &approveREST{action{subresource{s}}},
		name + "/reject":      &rejectREST{approveREST{action{subresource{s}}}},
		name + "/override":    &overrideREST{approveREST{action{subresource{s}}}},
		name + "/diff":        &diffREST{subresource{s}},
		name + "/queries":     &queriesREST{subresource{s}},
		name + "/notify":      &notifyREST{subresource{s}, tenantlimit.NewSemaphores[string](1)},
		name + "/rollback":    &rollbackREST{subresource{s}},
		name + "/log":         &logREST{subresource{s}, tenantlimit.NewSemaphores[string](maxLogStreams)},
	}
}

// ShortNames makes `kubectl get dc` work.
func (*Storage) ShortNames() []string { return []string{"dc"} }

// Categories puts configs into `kubectl get all`.
func (*Storage) Categories() []string { return []string{"all"} }

// Edit changes a config in one write. It leaves the managed fields alone, so that the user's next
// server-side apply has no conflict. change may be called more than once.
func (s *Storage) Edit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig) error) (*appsv1.DeploymentConfig, error) {
	return s.edit(genericrequest.WithNamespace(ctx, key.Namespace), key.Name, &metav1.UpdateOptions{}, change)
}

func (s *Storage) edit(ctx context.Context, name string, options *metav1.UpdateOptions, change func(*appsv1.DeploymentConfig) error) (*appsv1.DeploymentConfig, error) {
	changed := rest.DefaultUpdatedObjectInfo(nil, func(_ context.Context, _, old runtime.Object) (runtime.Object, error) {
		config := asV1(old).DeepCopy()
		err := change(config)
		return asInternal(config), err
	})
	stored, _, err := s.serverStore.Update(ctx, name, changed, rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, options)
	if err != nil {
		return nil, err
	}
	return asV1(stored), nil
}

func (s *Storage) config(ctx context.Context, name string) (*appsv1.DeploymentConfig, error) {
	stored, err := s.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return asV1(stored), nil
}

// revision reads one of the config's revisions from the host. It is nil if the config has none of that number.
func (s *Storage) revision(ctx context.Context, config *appsv1.DeploymentConfig, number int64) (*revision.Revision, error) {
	rc, err := s.host.Client.CoreV1().ReplicationControllers(config.Namespace).Get(ctx, revision.Name(config.Name, number), metav1.GetOptions{})
	if err != nil {
		return nil, apierror.IgnoreNotFound(err)
	}
	return revision.Owned(config, []*corev1.ReplicationController{rc}).Newest(), nil
}
