package configcopy

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// MissingError says that a required ConfigMap or Secret, or a key of it, does not exist.
type MissingError struct {
	Source references.Object
	// Key is set if the object exists but lacks this key.
	Key string
}

func (e MissingError) Error() string {
	if e.Key != "" {
		return fmt.Sprintf("it waits for the key %s of the %s", e.Key, e.Source)
	}
	return fmt.Sprintf("it waits for the %s, which does not exist", e.Source)
}

// Read returns a ConfigMap or Secret that the template refers to, or a MissingError if it or a required key does not exist.
// It returns nil, nil if an init container or a CSI driver may create what is missing, since waiting for that would deadlock.
func Read(ctx context.Context, store Store, namespace string, template *corev1.PodTemplateSpec, source references.Object) (*Content, error) {
	content, err := store.Get(ctx, namespace, source)
	missing := MissingError{Source: source}
	switch {
	case err == nil:
		if missing.Key = content.missingKey(references.NeededKeys(template, source)); missing.Key == "" {
			return content, nil
		}
	case !apierrors.IsNotFound(err):
		return nil, err
	}
	if references.DriverMayCreate(template, source) {
		return nil, nil
	}
	if references.NeededAfterInit(template, source) {
		if may, err := store.MayCreate(ctx, namespace, image.AccountOf(&template.Spec), source.Kind); may || err != nil {
			return nil, err
		}
	}
	return nil, missing
}

func (c *Content) missingKey(needed []string) string {
	for _, key := range needed {
		_, asText := c.Text[key]
		if _, asBinary := c.Binary[key]; !asText && !asBinary {
			return key
		}
	}
	return ""
}

func (c *Content) data() string { return fmt.Sprintf("%q %q", c.Text, c.Binary) }
