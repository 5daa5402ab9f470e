package copies

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/dc-apiserver/dc-apiserver/internal/controller/digest"
	"github.com/dc-apiserver/dc-apiserver/internal/references"
)

// Content is a ConfigMap or a Secret. A Secret has only Binary.
type Content struct {
	metav1.ObjectMeta
	Text   map[string]string
	Binary map[string][]byte
}

// Store holds the ConfigMaps and Secrets of all namespaces.
type Store interface {
	Key(context.Context) (digest.Key, error)
	Get(ctx context.Context, namespace string, object references.Object) (*Content, error)
	// Create makes an immutable object.
	Create(context.Context, references.Kind, *Content) error
	List(ctx context.Context, namespace string, kind references.Kind, matching labels.Set) ([]metav1.PartialObjectMetadata, error)
	Delete(context.Context, references.Kind, *metav1.ObjectMeta) error
}

// HostStore is the host cluster's.
type HostStore struct {
	Host     kubernetes.Interface
	Metadata metadata.Interface
	// Namespace is the server's own.
	Namespace string

	keyring digest.Keyring
}

// Key implements Store.
func (s *HostStore) Key(ctx context.Context) (digest.Key, error) {
	return s.keyring.Load(ctx, s.Host.CoreV1().Secrets(s.Namespace))
}

// Get implements Store.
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

// List implements Store.
func (s *HostStore) List(ctx context.Context, namespace string, kind references.Kind, matching labels.Set) ([]metav1.PartialObjectMetadata, error) {
	list, err := s.resource(kind).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: matching.String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Delete implements Store.
func (s *HostStore) Delete(ctx context.Context, kind references.Kind, object *metav1.ObjectMeta) error {
	return s.resource(kind).Namespace(object.Namespace).Delete(ctx, object.Name, *metav1.NewPreconditionDeleteOptions(string(object.UID)))
}

func (s *HostStore) resource(kind references.Kind) metadata.Getter {
	return s.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(strings.ToLower(string(kind)) + "s"))
}
