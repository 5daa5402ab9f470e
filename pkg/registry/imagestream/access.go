package imagestream

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

var _ image.Streams = (*Storage)(nil)

// permission is a request to authorize. Any one of several may allow the use of a stream.
type permission struct{ verb, resource, subresource, name string }

// readPermissions includes imagestreams/layers, which is what OpenShift's role system:image-puller grants.
func readPermissions(ref stream.Reference) []permission {
	return []permission{{"get", "imagestreams", "", ref.Stream.Name}, {"get", "imagestreams", "layers", ref.Stream.Name}}
}

func (s *Storage) hasAny(ctx context.Context, who user.Info, namespace string, permissions []permission) (bool, error) {
	for _, asked := range permissions {
		decision, _, err := s.authorizer.Authorize(ctx, authorizer.AttributesRecord{
			User: who, Verb: asked.verb, Namespace: namespace, APIGroup: imagev1.GroupName, APIVersion: imagev1.SchemeGroupVersion.Version,
			Resource: asked.resource, Subresource: asked.subresource, Name: asked.name, ResourceRequest: true,
		})
		if decision == authorizer.DecisionAllow {
			return true, nil
		}
		if err != nil {
			return false, apierrors.NewServiceUnavailable("asking for the right to use an image stream: " + err.Error())
		}
	}
	return false, nil
}

// authorizeSources refuses a tag that asks for an image of another namespace's stream, unless the user may read that.
func (s *Storage) authorizeSources(ctx context.Context, next, old *imagev1.ImageStream) error {
	next = next.DeepCopy()
	if next.Namespace = genericrequest.NamespaceValue(ctx); len(next.Spec.Tags) > stream.MaxTags {
		return nil // Validation refuses it.
	}
	who, _ := genericrequest.UserFrom(ctx)
	reviewed := sets.New[types.NamespacedName]()
	for _, tag := range stream.Request(next, old) {
		source, found := stream.SourceOf(next, tag)
		if !found || source.Stream.Namespace == next.Namespace || reviewed.Has(source.Stream) {
			continue
		}
		if reviewed.Insert(source.Stream).Len() > maxSources {
			return apierrors.NewBadRequest(fmt.Sprintf("one write may take images from %d streams of other namespaces at most", maxSources))
		}
		if allowed, err := s.hasAny(ctx, who, source.Stream.Namespace, readPermissions(source)); !allowed {
			return cmp.Or[error](err, apierrors.NewForbidden(optional.Streams.Resource, next.Name,
				fmt.Errorf("the tag %s is from the image stream %s, which %s may not get", tag.Name, source.Stream, who.GetName())))
		}
	}
	return nil
}

// workloadMay reports whether the workload's service account has any of the permissions. Its own namespace needs none.
func (s *Storage) workloadMay(ctx context.Context, workload image.Reader, tag stream.Reference, permissions []permission) (bool, error) {
	if tag.Stream.Namespace == workload.Namespace {
		return true, nil
	}
	return s.hasAny(ctx, &user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(workload.Namespace, workload.Account),
		Groups: append(serviceaccount.MakeGroupNames(workload.Namespace), user.AllAuthenticated),
	}, tag.Stream.Namespace, permissions)
}

// Follow implements image.Streams. It confirms a changed image with a live read, so that a stale cache cannot roll a workload back.
func (s *Storage) Follow(ctx context.Context, reader image.Reader, tag stream.Reference, known string) (image.Answer, bool, error) {
	if allowed, err := s.workloadMay(ctx, reader, tag, append(readPermissions(tag), permission{"get", "imagestreamtags", "", tag.String()})); !allowed {
		return image.Answer{Failure: &image.Failure{Reason: image.Unauthorized, Message: fmt.Sprintf(
			"the service account %s may not get the image stream %s; bind it to the role system:image-puller in that namespace", reader.Account, tag.Stream)}}, false, err
	}
	if known != "" {
		if answer, exists, err := s.follow(ctx, tag, true); err != nil || answer.Image == "" || answer.Image == known {
			return answer, exists, err
		}
	}
	return s.follow(ctx, tag, false)
}

func (s *Storage) follow(ctx context.Context, tag stream.Reference, cached bool) (_ image.Answer, exists bool, _ error) {
	found, err := s.Read(ctx, tag.Stream, cached)
	if found == nil {
		return image.Answer{}, false, err
	}
	return answerOf(found, tag), true, nil
}

func answerOf(s *imagev1.ImageStream, tag stream.Reference) image.Answer {
	event, err := stream.Find(s, tag)
	if err != nil {
		return image.Answer{Failure: &image.Failure{Reason: image.NotFound, Message: err.Error()}}
	}
	return image.Answer{Image: event.DockerImageReference, Restored: stream.Restored(s, tag.Tag), By: stream.MovedBy(s, tag.Tag)}
}

func (s *Storage) Promote(ctx context.Context, writer image.Reader, tag stream.Reference, create bool, resolve func() (string, error)) (bool, error) {
	switch allowed, err := s.workloadMay(ctx, writer, tag, []permission{{"update", "imagestreamtags", "", tag.String()}, {"update", "imagestreams", "", tag.Stream.Name}}); {
	case !allowed && create:
		return false, cmp.Or(err, fmt.Errorf("the service account %s may not update imagestreamtags in the namespace %s", writer.Account, tag.Stream.Namespace))
	case !allowed:
		return false, err
	}
	if found, err := s.Read(ctx, tag.Stream, false); err != nil || found == nil && !create {
		return false, err
	}
	pinned, err := resolve()
	if err != nil {
		return true, err
	}
	_, err = s.edit(ctx, tag.Stream, nil, func(next, old *imagev1.ImageStream) error {
		setSource(next, imagev1.TagReference{Name: tag.Tag, From: &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: pinned}})
		stream.Request(next, old)
		stream.Record(next, tag.Tag, pinned, time.Now())
		return nil
	})
	return true, err
}

// setSource sets a tag in the spec, and keeps the annotations that the tag had.
func setSource(s *imagev1.ImageStream, tag imagev1.TagReference) {
	if before := stream.Tag(s, tag.Name); before != nil {
		tag.Annotations = before.Annotations
	}
	stream.SetTag(s, tag)
}
