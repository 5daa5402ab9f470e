// Package copies gives a revision immutable copies of its ConfigMaps and Secrets, and deletes those that no revision uses.
// Both happen in the config controller's sync, so no copy is deleted between its use and the creation of its revision.
package copies

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/dc-apiserver/dc-apiserver/internal/change"
	"github.com/dc-apiserver/dc-apiserver/internal/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// configLabel names a copy's config.
	configLabel = extension.Prefix + "snapshot-for"
	// markAnnotation is NAMESPACE/NAME of the copy itself, so that a user's copy of a copy is not taken for ours.
	markAnnotation = extension.Prefix + "snapshot-name"
	// maxPrefixLength leaves room for the digest in a name.
	maxPrefixLength = 240
)

// Keeper makes and deletes copies. A nil Keeper does neither.
type Keeper struct {
	Store Store
	// pruned maps a config's key to what its revisions used when its copies were last listed.
	pruned sync.Map
}

// MissingError is a source that a revision cannot do without.
type MissingError struct {
	Source references.Object
	// Key is set if only that is missing.
	Key string
}

func (e MissingError) Error() string {
	if e.Key != "" {
		return fmt.Sprintf("it waits for the key %s of the %s", e.Key, e.Source)
	}
	return fmt.Sprintf("it waits for the %s, which does not exist", e.Source)
}

// Attach points a revision that is about to be created at its copies. An undo gets those of the revision that it returns to.
// lost lists the sources whose copy for that has been deleted.
func (k *Keeper) Attach(ctx context.Context, config *appsv1.DeploymentConfig, revisions revision.List, r *revision.Revision) (lost []references.Object, _ error) {
	scope, renames := config.Annotations[extension.SnapshotAnnotation], copiesOfUndo(config, revisions)
	if k == nil || scope == "" && len(renames) == 0 {
		return nil, nil
	}
	k.pruned.Store(snapshot.KeyOf(config), "")
	required := references.Required(config.Spec.Template)
	for _, source := range references.Sorted(required) {
		if name, reused := renames[source]; reused {
			_, err := k.Store.Get(ctx, config.Namespace, references.Object{Kind: source.Kind, Name: name})
			if err == nil || apierrors.IsNotFound(err) && !required[source] {
				continue
			}
			if !apierrors.IsNotFound(err) {
				return nil, err
			}
			delete(renames, source)
			lost = append(lost, source)
		}
		if covered := scope == "all" || scope == "configmaps" && source.Kind == references.ConfigMap; !covered {
			continue
		}
		name, err := k.copy(ctx, config, source, required[source])
		if err != nil {
			return nil, err
		}
		renames[source] = name
	}
	references.Rename(r.Spec.Template, renames)
	r.MarkCopies()
	return lost, nil
}

func copiesOfUndo(config *appsv1.DeploymentConfig, revisions revision.List) map[references.Object]string {
	if !slices.ContainsFunc(revisions, (*revision.Revision).HasCopies) {
		return map[references.Object]string{}
	}
	if earlier := revisions.Get(change.Of(config).BackTo); earlier != nil && earlier.HasCopies() {
		if was, err := earlier.Config(); err == nil && revision.SameTemplate(config, was) {
			return references.Renames(was.Spec.Template, earlier.Spec.Template)
		}
	}
	return map[references.Object]string{}
}

// copy returns the name of the source's copy. An optional source that is missing gets a name that nothing has, so it stays missing.
func (k *Keeper) copy(ctx context.Context, config *appsv1.DeploymentConfig, source references.Object, required bool) (string, error) {
	if len(utilvalidation.IsDNS1123Subdomain(source.Name)) > 0 {
		return source.Name, nil // No object can have this name.
	}
	key, err := k.Store.Key(ctx)
	if err != nil {
		return "", err
	}
	nameFor := func(data string) string {
		prefix := strings.TrimRight(source.Name[:min(len(source.Name), maxPrefixLength)], ".-")
		return prefix + "-" + key.Of(fmt.Sprintf("copy %s %s %s", config.UID, source, data))[:10]
	}
	content, err := k.Store.Get(ctx, config.Namespace, source)
	switch {
	case apierrors.IsNotFound(err) && required:
		return "", MissingError{Source: source}
	case apierrors.IsNotFound(err):
		return nameFor("absent"), nil
	case err != nil:
		return "", fmt.Errorf("reading the %s: %w", source, err)
	}
	if key := content.MissingKey(config.Spec.Template, source); key != "" {
		return "", MissingError{source, key}
	}
	made := references.Object{Kind: source.Kind, Name: nameFor(content.data())}
	existing, err := k.Store.Get(ctx, config.Namespace, made)
	switch {
	case apierrors.IsNotFound(err):
		// The source's labels and annotations stay behind: they would have other tools manage the copy.
		content.ObjectMeta = metav1.ObjectMeta{
			Name: made.Name, Namespace: config.Namespace, Labels: labels.Set{configLabel: config.Name},
			Annotations: map[string]string{markAnnotation: config.Namespace + "/" + made.Name},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: appsv1.SchemeGroupVersion.String(), Kind: appsv1.ConfigKind.Kind, Name: config.Name, UID: config.UID, Controller: new(true),
			}},
		}
		err = k.Store.Create(ctx, source.Kind, content)
	case err == nil && (existing.data() != content.data() || existing.DeletionTimestamp != nil):
		err = fmt.Errorf("the %s is in the way; delete it", made)
	}
	if err != nil {
		return "", fmt.Errorf("copying the %s: %w", source, err)
	}
	return made.Name, nil
}

// MissingKey names a key that the template's pods cannot start without, or is empty.
func (c *Content) MissingKey(template *corev1.PodTemplateSpec, source references.Object) string {
	for _, ref := range references.Of(template) {
		for _, key := range ref.Keys {
			_, asText := c.Text[key]
			if _, asBinary := c.Binary[key]; !asText && !asBinary && !ref.Optional && ref.Object() == source {
				return key
			}
		}
	}
	return ""
}

func (c *Content) data() string { return fmt.Sprintf("%q %q", c.Text, c.Binary) }

// Prune deletes the config's copies that none of these ReplicationControllers uses. They must include its latest revision.
func (k *Keeper) Prune(ctx context.Context, config *appsv1.DeploymentConfig, controllers []*corev1.ReplicationController) error {
	if k == nil {
		return nil
	}
	key := snapshot.KeyOf(config)
	last, known := k.pruned.Load(key)
	if !known && !slices.ContainsFunc(controllers, func(rc *corev1.ReplicationController) bool { return revision.From(rc).HasCopies() }) {
		return nil
	}
	used := map[references.Object]bool{}
	for _, rc := range controllers {
		maps.Copy(used, references.Required(rc.Spec.Template))
	}
	current := fmt.Sprint(config.UID, references.Sorted(used))
	if last == current {
		return nil
	}
	for _, kind := range []references.Kind{references.ConfigMap, references.Secret} {
		found, err := k.Store.List(ctx, config.Namespace, kind, labels.Set{configLabel: config.Name})
		if err != nil {
			return err
		}
		for _, object := range found {
			if _, isUsed := used[references.Object{Kind: kind, Name: object.Name}]; isUsed || object.Annotations[markAnnotation] != object.Namespace+"/"+object.Name {
				continue
			}
			if err := k.Store.Delete(ctx, kind, &object.ObjectMeta); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("deleting the %s %s: %w", kind, object.Name, err)
			}
		}
	}
	k.pruned.Store(key, current)
	return nil
}

// Forget drops what is remembered of a config that is gone.
func (k *Keeper) Forget(config types.NamespacedName) {
	if k != nil {
		k.pruned.Delete(config)
	}
}
