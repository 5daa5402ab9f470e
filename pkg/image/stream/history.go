package stream

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

// A tag keeps its last maxHistory images, and fewer where the stream would have more than maxEvents in all.
const (
	maxHistory = 50
	maxEvents  = 2500
)

// History returns the tag's entry in the status, or nil.
func History(s *imagev1.ImageStream, tag string) *imagev1.NamedTagEventList {
	for i := range s.Status.Tags {
		if s.Status.Tags[i].Tag == tag {
			return &s.Status.Tags[i]
		}
	}
	return nil
}

// Latest returns what the tag points to, or nil.
func Latest(s *imagev1.ImageStream, tag string) *imagev1.TagEvent {
	if history := History(s, tag); history != nil && len(history.Items) > 0 {
		return &history.Items[0]
	}
	return nil
}

// Find returns the image that a reference into this stream means, or says why there is none.
func Find(s *imagev1.ImageStream, ref Reference) (*imagev1.TagEvent, error) {
	if ref.Digest != "" {
		return findDigest(s, ref.Digest)
	}
	if latest := Latest(s, ref.Tag); latest != nil {
		return latest, nil
	}
	switch history := History(s, Origin(s, ref.Tag)); {
	case history != nil && len(history.Conditions) > 0:
		return nil, fmt.Errorf("the import of the tag %s has failed: %s", history.Tag, history.Conditions[0].Message)
	case Tag(s, ref.Tag) != nil:
		return nil, fmt.Errorf("the tag %s of the image stream %s has no image yet", ref.Tag, s.Name)
	}
	return nil, fmt.Errorf("the image stream %s has no tag %s", s.Name, ref.Tag)
}

func findDigest(s *imagev1.ImageStream, start string) (found *imagev1.TagEvent, _ error) {
	for _, history := range s.Status.Tags {
		for _, event := range history.Items {
			if _, hex, _ := strings.Cut(event.Image, ":"); !strings.HasPrefix(event.Image, start) && !strings.HasPrefix(hex, start) {
				continue
			}
			if found != nil && found.Image != event.Image {
				return nil, fmt.Errorf("several images of the image stream %s start with %s", s.Name, start)
			}
			found = cmp.Or(found, &event)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("the image stream %s has no image %s", s.Name, start)
	}
	return found, nil
}

func ensureHistory(s *imagev1.ImageStream, tag string) *imagev1.NamedTagEventList {
	if History(s, tag) == nil {
		s.Status.Tags = append(s.Status.Tags, imagev1.NamedTagEventList{Tag: tag})
		slices.SortFunc(s.Status.Tags, func(a, b imagev1.NamedTagEventList) int { return cmp.Compare(a.Tag, b.Tag) })
	}
	return History(s, tag)
}

func generationOf(s *imagev1.ImageStream, tag string) int64 {
	if entry := Tag(s, tag); entry != nil {
		return ptr.Deref(entry.Generation, 0)
	}
	return s.Generation
}

// Record points a tag at an image, which is REPOSITORY@DIGEST unless the tag has reference: true.
func Record(s *imagev1.ImageStream, tag, image string, now time.Time) {
	history := ensureHistory(s, tag)
	if len(history.Items) == 0 || history.Items[0].DockerImageReference != image {
		_, digest, _ := strings.Cut(image, "@")
		history.Items = slices.Insert(history.Items, 0, imagev1.TagEvent{Created: metav1.NewTime(now), DockerImageReference: image, Image: digest})
	}
	history.Items[0].Generation, history.Conditions = generationOf(s, tag), nil
}

// Fail records why a tag did not get a new image. It keeps the one that it has.
func Fail(s *imagev1.ImageStream, tag string, reason metav1.StatusReason, message string, now time.Time) {
	history := ensureHistory(s, tag)
	condition := imagev1.TagEventCondition{
		Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now),
		Reason: string(reason), Message: message, Generation: generationOf(s, tag),
	}
	if len(history.Conditions) > 0 && history.Conditions[0].Reason == condition.Reason {
		condition.LastTransitionTime = history.Conditions[0].LastTransitionTime
	}
	history.Conditions = []imagev1.TagEventCondition{condition}
}

// Settle updates aliases to their tags' images, and cuts the history to its bounds. Call it before every write.
func Settle(s *imagev1.ImageStream, now time.Time) {
	for _, tag := range s.Spec.Tags {
		if aliasOf(s, &tag) == "" {
			continue
		}
		if latest := Latest(s, Origin(s, tag.Name)); latest != nil {
			Record(s, tag.Name, latest.DockerImageReference, now)
		}
	}
	s.Status.DockerImageRepository = s.Spec.DockerImageRepository
	for depth, events := maxHistory, math.MaxInt; events > maxEvents && depth > 0; depth-- {
		events = 0
		for i := range s.Status.Tags {
			history := &s.Status.Tags[i]
			history.Items = history.Items[:min(len(history.Items), depth)]
			events += len(history.Items)
		}
	}
}
