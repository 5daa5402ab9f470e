// Package optional has the scheme of the API groups that are served only if a flag turns them on: image streams, Templates, Routes and projects.
package optional

import (
	"errors"
	"path"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
)

// Versions are those groups.
var Versions = []schema.GroupVersion{imagev1.SchemeGroupVersion, templatev1.SchemeGroupVersion, routev1.SchemeGroupVersion, projectv1.SchemeGroupVersion}

var (
	// PublishedScheme has their types as clients see them.
	PublishedScheme = newPublishedScheme()
	// Scheme also registers each type as its own internal version, because there is only one version.
	Scheme = newScheme()
	// Codecs encodes and decodes them.
	Codecs = serializer.NewCodecFactory(Scheme)
	// StorageCodec writes them as every store holds them.
	StorageCodec = runtime.NewCodec(Codecs.EncoderForVersion(protobuf.NewSerializer(Scheme, Scheme), schema.GroupVersions(Versions)), Codecs.UniversalDecoder())
)

func newPublishedScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(imagev1.AddToScheme(scheme), templatev1.AddToScheme(scheme), routev1.AddToScheme(scheme), projectv1.AddToScheme(scheme)))
	return scheme
}

func newScheme() *runtime.Scheme {
	scheme, core := newPublishedScheme(), schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, core)
	scheme.AddUnversionedTypes(core, &metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	for _, version := range Versions {
		for _, goType := range PublishedScheme.KnownTypes(version) {
			if goType.PkgPath() != reflect.TypeFor[metav1.Status]().PkgPath() {
				scheme.AddKnownTypes(schema.GroupVersion{Group: version.Group, Version: runtime.APIVersionInternal}, reflect.New(goType).Interface().(runtime.Object))
			}
		}
		utilruntime.Must(scheme.SetVersionPriority(version))
	}
	utilruntime.Must(errors.Join(
		allowFields(scheme, Routes.Kind, Routes.Fields(Routes.New())),
		allowFields(scheme, projectv1.SchemeGroupVersion.WithKind("Project"), fields.Set{"status.phase": ""}),
	))
	return scheme
}

// allowFields lets the field selectors of a kind name these fields too.
func allowFields(scheme *runtime.Scheme, kind schema.GroupVersionKind, allowed fields.Set) error {
	return scheme.AddFieldLabelConversionFunc(kind, func(label, value string) (string, string, error) {
		if allowed.Has(label) {
			return label, value, nil
		}
		return runtime.DefaultMetaV1FieldSelectorConversion(label, value)
	})
}

// StoredResource is a resource of these groups that a store holds.
type StoredResource struct {
	Resource     schema.GroupResource
	Kind         schema.GroupVersionKind
	New, NewList func() runtime.Object
	// Fields, if set, returns what a field selector may name beside the name and the namespace.
	Fields func(runtime.Object) fields.Set
}

// The stored resources.
var (
	Streams = StoredResource{
		Resource: imagev1.Resource("imagestreams"), Kind: imagev1.SchemeGroupVersion.WithKind("ImageStream"),
		New: func() runtime.Object { return &imagev1.ImageStream{} }, NewList: func() runtime.Object { return &imagev1.ImageStreamList{} },
	}
	Templates = StoredResource{
		Resource: templatev1.Resource("templates"), Kind: templatev1.SchemeGroupVersion.WithKind("Template"),
		New: func() runtime.Object { return &templatev1.Template{} }, NewList: func() runtime.Object { return &templatev1.TemplateList{} },
	}
	Routes = StoredResource{
		Resource: routev1.Resource("routes"), Kind: routev1.SchemeGroupVersion.WithKind("Route"),
		New: func() runtime.Object { return &routev1.Route{} }, NewList: func() runtime.Object { return &routev1.RouteList{} },
		Fields: func(object runtime.Object) fields.Set {
			spec := object.(*routev1.Route).Spec
			return fields.Set{"spec.host": spec.Host, "spec.path": spec.Path, "spec.to.name": spec.To.Name}
		},
	}
	AllStored = []StoredResource{Streams, Templates, Routes}
)

// KeyPrefix is where the registry keeps it.
func (s StoredResource) KeyPrefix() string {
	return path.Join("/", s.Resource.Group, s.Resource.Resource)
}
