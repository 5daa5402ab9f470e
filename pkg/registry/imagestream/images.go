package imagestream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	registryv1 "github.com/google/go-containerregistry/pkg/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

const (
	// inspectTimeout is how long a read of a tag waits for its registry, before it answers without the details.
	inspectTimeout = 5 * time.Second
	// These bound the cache of image details. A typical entry has about 5 KiB.
	maxCachedImages, maxCachedImageBytes = 256, 64 << 10
)

// imageREST is the view imagestreamimages.
type imageREST struct {
	base.View
	rest.TableConvertor
	streams *Storage
}

var _ rest.Getter = (*imageREST)(nil)

func (*imageREST) New() runtime.Object { return &imagev1.ImageStreamImage{} }

func (*imageREST) ShortNames() []string { return []string{"isimage"} }

func (r *imageREST) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	ref, notFound := stream.Parse(genericrequest.NamespaceValue(ctx), name), apierrors.NewNotFound(imagev1.Resource("imagestreamimages"), name)
	if ref.Digest == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the name of an image stream image has the form STREAM@DIGEST, and %q has not", name))
	}
	found, err := r.streams.Read(ctx, ref.Stream, false)
	if found == nil {
		return nil, cmp.Or[error](err, notFound)
	}
	event, err := stream.Find(found, ref)
	if err != nil {
		notFound.ErrStatus.Message += ": " + err.Error()
		return nil, notFound
	}
	return &imagev1.ImageStreamImage{
		ObjectMeta: metav1.ObjectMeta{Name: found.Name + "@" + event.Image, Namespace: found.Namespace, CreationTimestamp: event.Created},
		Image:      *r.streams.inspect(ctx, found.Namespace, event),
	}, nil
}

// inspect returns an image with the details from its registry, or warns and leaves them out.
// The cache is keyed by namespace, because the details may have been read with that namespace's pull secrets.
func (s *Storage) inspect(ctx context.Context, namespace string, event *imagev1.TagEvent) *imagev1.Image {
	key := namespace + " " + event.DockerImageReference
	if event.Image == "" {
		return describe(event, image.Details{})
	}
	if known, found := s.details.Get(key); found {
		return known.(*imagev1.Image).DeepCopy()
	}
	asking, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	details, failure := s.registries.Inspect(asking, namespace, event.DockerImageReference)
	if failure != nil {
		warning.AddWarning(ctx, "", fmt.Sprintf("the ports, labels and other details of %s are left out: %v", event.DockerImageReference, failure))
		return describe(event, image.Details{})
	}
	described := describe(event, details)
	if described.Size() <= maxCachedImageBytes {
		s.details.Add(key, described.DeepCopy())
	}
	return described
}

// dockerImage is what oc expects in dockerImageMetadata.
type dockerImage struct {
	metav1.TypeMeta
	ID           string `json:"Id"`
	Created      metav1.Time
	Architecture string `json:",omitempty"`
	Size         int64  `json:",omitempty"`
	Config       registryv1.Config
}

func describe(event *imagev1.TagEvent, details image.Details) *imagev1.Image {
	described := &imagev1.Image{
		ObjectMeta:           metav1.ObjectMeta{Name: event.Image, CreationTimestamp: event.Created},
		DockerImageReference: event.DockerImageReference, DockerImageMetadataVersion: "1.0", DockerImageManifestMediaType: details.MediaType,
	}
	metadata := dockerImage{
		TypeMeta: metav1.TypeMeta{Kind: imagev1.KindDockerImage, APIVersion: imagev1.GroupName + "/1.0"},
		ID:       event.Image, Created: metav1.NewTime(details.Config.Created.Time), Architecture: details.Config.Architecture, Config: details.Config.Config,
	}
	for _, layer := range details.Manifest.Layers {
		metadata.Size += layer.Size
		described.DockerImageLayers = append(described.DockerImageLayers, imagev1.ImageLayer{Name: layer.Digest.String(), LayerSize: layer.Size, MediaType: string(layer.MediaType)})
	}
	for _, entry := range details.Platforms {
		platform := ptr.Deref(entry.Platform, registryv1.Platform{})
		described.DockerImageManifests = append(described.DockerImageManifests, imagev1.ImageManifest{
			Digest: entry.Digest.String(), MediaType: string(entry.MediaType), ManifestSize: entry.Size, Architecture: platform.Architecture, OS: platform.OS, Variant: platform.Variant,
		})
	}
	encoded, err := json.Marshal(metadata)
	utilruntime.Must(err) // These values came from JSON, so they encode.
	described.DockerImageMetadata.Raw = encoded
	return described
}
