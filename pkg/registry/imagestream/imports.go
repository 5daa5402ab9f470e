package imagestream

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

// importTimeout leaves time to write the stream before the request times out.
const importTimeout = 25 * time.Second

// importREST is the resource imagestreamimports.
type importREST struct {
	base.View
	streams *Storage
}

var _ rest.Creater = (*importREST)(nil) //nolint:misspell // The library spells it so.

func (*importREST) New() runtime.Object { return &imagev1.ImageStreamImport{} }

// Create succeeds even if no image is found. The status has each one's outcome.
func (r *importREST) Create(ctx context.Context, object runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	request := object.(*imagev1.ImageStreamImport)
	if errs := stream.ValidateImport(request); len(errs) > 0 {
		return nil, apierrors.NewInvalid(imagev1.SchemeGroupVersion.WithKind("ImageStreamImport").GroupKind(), request.Name, apierror.First(errs))
	}
	if err := validate(ctx, request.DeepCopy()); err != nil {
		return nil, err
	}
	key := types.NamespacedName{Namespace: genericrequest.NamespaceValue(ctx), Name: request.Name}
	tags, outcomes := r.ask(ctx, key.Namespace, request)
	if !request.Spec.Import || len(tags) == 0 {
		return request, nil
	}
	var err error
	request.Status.Import, err = r.streams.edit(ctx, key, options.DryRun, func(next, old *imagev1.ImageStream) error {
		if old.UID == "" {
			next.Labels, next.Annotations = request.Labels, request.Annotations
		}
		for _, tag := range tags {
			setSource(next, tag)
		}
		stream.Request(next, old)
		for _, outcome := range outcomes {
			Record(next, outcome)
		}
		return nil
	})
	return request, err
}

// ask queries the registries and fills in the request's status. It returns the tags to import, and the outcome of each.
func (r *importREST) ask(ctx context.Context, namespace string, request *imagev1.ImageStreamImport) (tags []imagev1.TagReference, _ []imagev1.ImageImportStatus) {
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	for _, wanted := range request.Spec.Images {
		tags = append(tags, imagev1.TagReference{Name: tagFor(wanted), From: &wanted.From, ImportPolicy: wanted.ImportPolicy, ReferencePolicy: wanted.ReferencePolicy})
	}
	single := len(tags)
	if request.Status = (imagev1.ImageStreamImportStatus{}); request.Spec.Repository != nil {
		ofRepository, status := r.streams.RepositoryTags(ctx, namespace, *request.Spec.Repository)
		tags, request.Status.Repository = append(tags, ofRepository...), status
	}
	outcomes := r.streams.Import(ctx, namespace, tags, time.Now())
	var inspecting sync.WaitGroup
	for i := range tags {
		// Generation 0 makes the tag's generation rise, so that the result of an older import still under way is dropped.
		if tags[i].Generation = new(int64(0)); i < single && outcomes[i].Image != nil {
			inspecting.Go(func() {
				// After a panic the image goes without its details.
				_ = panics.Catch(ctx, func() {
					outcomes[i].Image = r.streams.inspect(ctx, namespace, eventOf(outcomes[i].Image.DockerImageReference))
				})
			})
		}
	}
	inspecting.Wait()
	if request.Status.Images = outcomes[:single]; request.Status.Repository != nil {
		request.Status.Repository.Images = outcomes[single:]
	}
	return tags, outcomes
}

func tagFor(wanted imagev1.ImageImportSpec) string {
	if wanted.To != nil {
		return wanted.To.Name
	}
	named, _ := reference.ParseNormalizedNamed(wanted.From.Name) // Validation has parsed it.
	if tagged, hasTag := named.(reference.Tagged); hasTag {
		return tagged.Tag()
	}
	return stream.DefaultTag
}

// maxAdditionalTags bounds the list of the tags that an import has left out.
const maxAdditionalTags = 1000

// RepositoryTags lists a repository, and returns the tags to import.
func (s *Storage) RepositoryTags(ctx context.Context, namespace string, repository imagev1.RepositoryImportSpec) (tags []imagev1.TagReference, _ *imagev1.RepositoryImportStatus) {
	names, failure := s.registries.ListTags(ctx, namespace, repository.From.Name)
	names = stream.HighestFirst(slices.DeleteFunc(names, func(name string) bool { return !stream.IsTag(name) }))
	taken := min(len(names), stream.MaxImports)
	for _, name := range names[:taken] {
		tags = append(tags, imagev1.TagReference{
			Name: name, From: &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: repository.From.Name + ":" + name},
			ImportPolicy: repository.ImportPolicy, ReferencePolicy: repository.ReferencePolicy,
		})
	}
	return tags, &imagev1.RepositoryImportStatus{Status: statusOf(repository.From.Name, failure), AdditionalTags: names[taken:min(len(names), maxAdditionalTags)]}
}

// Import resolves these tags' sources concurrently. It may reuse a result that is newer than fresh.
func (s *Storage) Import(ctx context.Context, namespace string, tags []imagev1.TagReference, fresh time.Time) []imagev1.ImageImportStatus {
	outcomes := make([]imagev1.ImageImportStatus, len(tags))
	var asking sync.WaitGroup
	for i, tag := range tags {
		asking.Go(func() {
			var answer image.Answer
			if err := panics.Catch(ctx, func() { answer = s.registries.Import(ctx, namespace, tag.From.Name, fresh) }); err != nil {
				answer.Failure = &image.Failure{Reason: image.Unavailable, Message: err.Error()}
			}
			if outcomes[i] = (imagev1.ImageImportStatus{Tag: tag.Name, Status: statusOf(tag.From.Name, answer.Failure)}); answer.Failure == nil {
				outcomes[i].Image = describe(eventOf(answer.Image), image.Details{})
			}
		})
	}
	asking.Wait()
	return outcomes
}

// Record writes the outcome of an import to its tag.
func Record(s *imagev1.ImageStream, outcome imagev1.ImageImportStatus) {
	if outcome.Image != nil {
		stream.Record(s, outcome.Tag, outcome.Image.DockerImageReference, time.Now())
	} else {
		stream.Fail(s, outcome.Tag, outcome.Status.Reason, outcome.Status.Message, time.Now())
	}
}

func eventOf(pinned string) *imagev1.TagEvent {
	_, digest, _ := strings.Cut(pinned, "@")
	return &imagev1.TagEvent{Created: metav1.Now(), DockerImageReference: pinned, Image: digest}
}

// statusOf maps a failure to the Status reasons by which oc tells a missing image from an inaccessible one.
func statusOf(name string, failure *image.Failure) metav1.Status {
	if failure == nil {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	status := metav1.Status{Status: metav1.StatusFailure, Message: name + ": " + failure.Message, Reason: metav1.StatusReasonInternalError, Code: http.StatusInternalServerError}
	switch failure.Reason {
	case image.NotFound:
		status.Reason, status.Code = metav1.StatusReasonNotFound, http.StatusNotFound
	case image.Unauthorized:
		status.Reason, status.Code = metav1.StatusReasonUnauthorized, http.StatusUnauthorized
	case image.NotAllowed:
		status.Reason, status.Code = metav1.StatusReasonForbidden, http.StatusForbidden
	case image.Throttled:
		status.Reason, status.Code = metav1.StatusReasonTooManyRequests, http.StatusTooManyRequests
	case image.NotConfigured, image.Unavailable:
	}
	return status
}
