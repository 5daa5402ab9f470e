package configcopy

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"

	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// Content is a ConfigMap or a Secret. A Secret has only Binary.
type Content struct {
	metav1.ObjectMeta
	Text   map[string]string
	Binary map[string][]byte
}

// Store holds the ConfigMaps and Secrets of all namespaces.
type Store interface {
	Get(ctx context.Context, namespace string, object references.Object) (*Content, error)
	// Create makes an immutable object.
	Create(context.Context, references.Kind, *Content) error
	List(ctx context.Context, config types.NamespacedName) ([]copyclient.Copy, error)
	UpdateMetadata(ctx context.Context, listed, next copyclient.Copy) error
	Delete(context.Context, copyclient.Copy) error
	// MayCreate reports whether a service account has the right to create objects of a kind in its namespace.
	MayCreate(ctx context.Context, namespace, account string, kind references.Kind) (bool, error)
}

// HostStore is the Store of the host cluster.
type HostStore struct {
	copyclient.Client
	Host kubernetes.Interface
}

func (s *HostStore) Get(ctx context.Context, namespace string, object references.Object) (*Content, error) {
	if object.Kind == references.Secret {
		secret, err := s.Host.CoreV1().Secrets(namespace).Get(ctx, object.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &Content{ObjectMeta: secret.ObjectMeta, Binary: secret.Data}, nil
	}
	configMap, err := s.Host.CoreV1().ConfigMaps(namespace).Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &Content{ObjectMeta: configMap.ObjectMeta, Text: configMap.Data, Binary: configMap.BinaryData}, nil
}

// Create implements Store. A Secret's type means nothing to a pod, and the cluster would act on some types, so a copy is Opaque.
func (s *HostStore) Create(ctx context.Context, kind references.Kind, content *Content) (err error) {
	if kind == references.Secret {
		_, err = s.Host.CoreV1().Secrets(content.Namespace).Create(ctx,
			&corev1.Secret{ObjectMeta: content.ObjectMeta, Immutable: new(true), Data: content.Binary}, metav1.CreateOptions{})
	} else {
		_, err = s.Host.CoreV1().ConfigMaps(content.Namespace).Create(ctx,
			&corev1.ConfigMap{ObjectMeta: content.ObjectMeta, Immutable: new(true), Data: content.Text, BinaryData: content.Binary}, metav1.CreateOptions{})
	}
	return err
}

func (s *HostStore) MayCreate(ctx context.Context, namespace, account string, kind references.Kind) (bool, error) {
	review, err := s.Host.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: serviceaccount.MakeUsername(namespace, account), Groups: append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Namespace: namespace, Resource: kind.Resource().Resource},
	}}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
