package imagestream

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

// maxSources bounds the other streams that one write reads, or has access reviewed for.
const maxSources = 100

// Sources reads the streams that tags take their images from. It reads each only once, so use it for a single write.
type Sources struct {
	storage *Storage
	read    map[types.NamespacedName]*imagev1.ImageStream
}

// Sources returns a Sources that has read nothing yet.
func (s *Storage) Sources() *Sources {
	return &Sources{s, map[types.NamespacedName]*imagev1.ImageStream{}}
}

// MissingImageError says that a tag's source has no such image. Any other error is a failure of the store.
type MissingImageError struct{ error }

// ImageOf returns the image of a tag whose source is a stream. The right to read that was checked when the tag was written.
func (s *Sources) ImageOf(ctx context.Context, own *imagev1.ImageStream, tag *imagev1.TagReference) (_ string, err error) {
	ref, _ := stream.SourceOf(own, tag)
	source, known := s.read[ref.Stream]
	switch {
	case ref.Stream == stream.KeyOf(own):
		source = own
	case !known && len(s.read) >= maxSources:
		return "", MissingImageError{fmt.Errorf("a stream waits for %d others at a time", maxSources)}
	case !known:
		if source, err = s.storage.Read(ctx, ref.Stream, false); err != nil {
			return "", err
		}
		s.read[ref.Stream] = source
	}
	if source == nil {
		return "", MissingImageError{fmt.Errorf("the image stream %s does not exist", ref.Stream)}
	}
	event, err := stream.Find(source, ref)
	if err != nil {
		return "", MissingImageError{err}
	}
	return event.DockerImageReference, nil
}

// takeImage records the image of a tag that needs no registry. After a failure, the import controller tries again.
func (s *Sources) takeImage(ctx context.Context, next *imagev1.ImageStream, tag *imagev1.TagReference) error {
	switch {
	case !stream.Pending(next, tag) || stream.Imports(tag):
		return nil
	case tag.From.Kind == imagev1.KindDockerImage:
		stream.Record(next, tag.Name, tag.From.Name, time.Now())
		return nil
	}
	found, err := s.ImageOf(ctx, next, tag)
	if err != nil {
		stream.Fail(next, tag.Name, metav1.StatusReasonNotFound, err.Error(), time.Now())
	} else {
		stream.Record(next, tag.Name, found, time.Now())
	}
	return err
}
