// Package imagestream stores image streams, and serves their tags, their images and imports into them.
package imagestream

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/lru"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

// Storage is the resource imagestreams.
type Storage struct {
	*genericregistry.Store
	// serverStore is the same store with serverStrategy, for the server's edits, which change spec and status at once.
	serverStore *genericregistry.Store
	registries  *image.Locator
	authorizer  authorizer.UnconditionalAuthorizer
	// details maps a namespace and a digest to the *imagev1.Image that its registry has described.
	details *lru.Cache
}

var (
	_ rest.ShortNamesProvider = (*Storage)(nil)
	_ rest.CategoriesProvider = (*Storage)(nil)
)

// NewStorage opens the store. warnOfMoved is called with the tags that a user's request moves.
func NewStorage(options generic.RESTOptionsGetter, registries *image.Locator, access authorizer.UnconditionalAuthorizer,
	warnOfMoved func(context.Context, []stream.Reference),
) (_ *Storage, err error) {
	s := &Storage{registries: registries, authorizer: access, details: lru.New(maxCachedImages)}
	users := strategy{serverStrategy{base.NewStrategy(optional.Scheme), warnOfMoved}, s}
	if s.Store, err = base.NewStore(optional.Streams, options, users, streamTable); err != nil {
		return nil, err
	}
	s.serverStore = new(*s.Store)
	s.serverStore.CreateStrategy, s.serverStore.UpdateStrategy = users.serverStrategy, users.serverStrategy

	checkMetadata := s.BeginUpdate
	s.ResetFieldsStrategy = users
	s.BeginCreate = func(ctx context.Context, object runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		return base.NothingToFinish, s.authorizeSources(ctx, object.(*imagev1.ImageStream), &imagev1.ImageStream{})
	}
	s.BeginUpdate = func(ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		finish, err := checkMetadata(ctx, object, old, options)
		return finish, cmp.Or(err, s.authorizeSources(ctx, object.(*imagev1.ImageStream), old.(*imagev1.ImageStream)))
	}
	return s, nil
}

// Resources maps the group's resources to what serves them.
func (s *Storage) Resources() map[string]rest.Storage {
	return map[string]rest.Storage{
		"imagestreams":        s,
		"imagestreams/status": newStatusREST(s),
		"imagestreamtags":     &tagREST{base.View{Singular: "imagestreamtag"}, tagTable, s},
		"imagestreamimages":   &imageREST{base.View{Singular: "imagestreamimage"}, imageTable, s},
		"imagestreamimports":  &importREST{base.View{Singular: "imagestreamimport"}, s},
	}
}

// ShortNames makes `kubectl get is` work.
func (*Storage) ShortNames() []string { return []string{"is"} }

// Categories puts streams into `kubectl get all`.
func (*Storage) Categories() []string { return []string{"all"} }

// Read returns nil for a stream that does not exist. A cached one must not be changed.
func (s *Storage) Read(ctx context.Context, key types.NamespacedName, cached bool) (*imagev1.ImageStream, error) {
	if len(stream.ValidateName(key.Name, nil)) > 0 || len(utilvalidation.IsDNS1123Label(key.Namespace)) > 0 {
		return nil, nil
	}
	options := &metav1.GetOptions{}
	if cached {
		options.ResourceVersion = "0"
	}
	found, err := s.Get(genericrequest.WithNamespace(ctx, key.Namespace), key.Name, options)
	if err != nil {
		return nil, apierror.IgnoreNotFound(err)
	}
	return found.(*imagev1.ImageStream), nil
}

// edit changes a stream in one write that leaves its managed fields alone. change may be called more than once.
// If the stream is missing, change gets an empty one without a UID, which is then created.
func (s *Storage) edit(ctx context.Context, key types.NamespacedName, dryRun []string, change func(next, old *imagev1.ImageStream) error) (*imagev1.ImageStream, error) {
	if errs := stream.ValidateName(key.Name, field.NewPath("metadata", "name")); len(errs) > 0 {
		return nil, apierrors.NewInvalid(optional.Streams.Kind.GroupKind(), key.Name, errs)
	}
	changed := rest.DefaultUpdatedObjectInfo(nil, func(_ context.Context, _, stored runtime.Object) (runtime.Object, error) {
		next := stored.(*imagev1.ImageStream).DeepCopy()
		next.Namespace, next.Name = key.Namespace, key.Name
		return next, change(next, stored.(*imagev1.ImageStream))
	})
	written, _, err := s.serverStore.Update(genericrequest.WithNamespace(ctx, key.Namespace), key.Name, changed,
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, true, &metav1.UpdateOptions{DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	return written.(*imagev1.ImageStream), nil
}

// Amend changes a stream for the import controller. It does nothing if the stream has been deleted or replaced.
func (s *Storage) Amend(ctx context.Context, seen *imagev1.ImageStream, change func(*imagev1.ImageStream)) error {
	_, err := s.edit(ctx, stream.KeyOf(seen), nil, func(next, _ *imagev1.ImageStream) error {
		if next.UID != seen.UID {
			return apierrors.NewNotFound(optional.Streams.Resource, seen.Name)
		}
		change(next)
		return nil
	})
	return apierror.IgnoreNotFound(err)
}
