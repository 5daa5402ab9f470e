package image

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

// Reader is the workload for which a stream is read or written. For a stream in another namespace, its service account needs RBAC access.
type Reader struct{ Namespace, Account string }

// ReaderOf returns the Reader for a pod template.
func ReaderOf(namespace string, pod *corev1.PodSpec) Reader { return Reader{namespace, AccountOf(pod)} }

// Streams gives access to the served image streams. Each method reports whether the stream exists. A stream that the workload may
// not use counts as missing, so that tenants cannot discover other namespaces' streams. The failure then names the missing permission.
type Streams interface {
	// Follow returns the image of a tag. It uses a cached stream only if the tag there points to the image known.
	Follow(ctx context.Context, reader Reader, tag stream.Reference, known string) (_ Answer, exists bool, _ error)
	// Promote points a tag at the image that resolve returns. With create, it makes a stream that is missing.
	Promote(ctx context.Context, writer Reader, tag stream.Reference, create bool, resolve func() (string, error)) (exists bool, _ error)
}

// StreamTag is false if a trigger's source or a hook's target cannot be in a served stream.
func (l *Locator) StreamTag(config *appsv1.DeploymentConfig, ref corev1.ObjectReference) (stream.Reference, bool) {
	return stream.Parse(cmp.Or(ref.Namespace, config.Namespace), ref.Name), l.Streams != nil && ref.Kind != appsv1.KindDockerImage
}

// FromStream resolves a trigger through its image stream. answered is false if a registry stands in for the stream. known is the trigger's current image.
func (l *Locator) FromStream(ctx context.Context, config *appsv1.DeploymentConfig, from corev1.ObjectReference, known string) (_ Answer, answered bool, _ error) {
	tag, possible := l.StreamTag(config, from)
	if !possible {
		return Answer{}, false, nil
	}
	answer, exists, err := l.Streams.Follow(ctx, ReaderOf(config.Namespace, &config.Spec.Template.Spec), tag, known)
	if _, noRegistry := l.Tag(config, from); exists || answer.Failure != nil && noRegistry != nil {
		return answer, true, err
	}
	return Answer{}, false, err
}

// promote carries out a tagImages hook on an image stream. It creates a missing stream, unless a registry stands in for it.
func (l *Locator) promote(ctx context.Context, config *appsv1.DeploymentConfig, pod *corev1.PodSpec, image string, to corev1.ObjectReference) (done bool, _ error) {
	tag, possible := l.StreamTag(config, to)
	if !possible {
		return false, nil
	}
	_, noRegistry := l.Tag(config, to)
	return l.Streams.Promote(ctx, ReaderOf(config.Namespace, pod), tag, noRegistry != nil, func() (string, error) {
		if strings.Contains(image, "@") {
			return image, nil
		}
		answer := l.Ask(ctx, image, config.Namespace, l.PullSecrets(config.Namespace, pod), time.Now())
		if answer.Failure != nil {
			return "", answer.Failure
		}
		return answer.Image, nil
	})
}
