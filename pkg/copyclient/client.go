// Package copyclient reads, compares and changes the owners of copies: the immutable ConfigMaps and Secrets made for a config's revisions.
package copyclient

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// ConfigLabel names a copy's config.
const ConfigLabel = extension.Prefix + "snapshot-for"

// Copy is an object that has ConfigLabel.
type Copy struct {
	Kind references.Kind
	metav1.ObjectMeta
}

// Object returns the copy's kind and name.
func (c Copy) Object() references.Object { return references.Object{Kind: c.Kind, Name: c.Name} }

// Client never reads a copy's data.
type Client struct{ Metadata metadata.Interface }

// List returns the objects whose label names the config, whoever owns them.
func (c Client) List(ctx context.Context, config types.NamespacedName) (found []Copy, _ error) {
	for _, kind := range references.Kinds {
		list, err := c.Metadata.Resource(kind.Resource()).Namespace(config.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set{ConfigLabel: config.Name}.String()})
		if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			found = append(found, Copy{kind, item.ObjectMeta})
		}
	}
	return found, nil
}

// UpdateMetadata fails with a conflict if the copy has changed since it was listed.
func (c Client) UpdateMetadata(ctx context.Context, listed, next Copy) error {
	listed.ResourceVersion = "" // This puts the resourceVersion into the patch, as a precondition.
	before, beforeErr := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: listed.ObjectMeta})
	after, afterErr := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: next.ObjectMeta})
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return err
	}
	_, err = c.Metadata.Resource(next.Kind.Resource()).Namespace(next.Namespace).Patch(ctx, next.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Delete fails with a conflict if the copy has changed since it was listed.
func (c Client) Delete(ctx context.Context, listed Copy) error {
	return c.Metadata.Resource(listed.Kind.Resource()).Namespace(listed.Namespace).Delete(ctx, listed.Name,
		metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &listed.UID, ResourceVersion: &listed.ResourceVersion}})
}
