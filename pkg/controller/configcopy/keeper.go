// Package configcopy gives a revision immutable copies of its ConfigMaps and Secrets (the sources), and deletes unused copies.
// Both run in the config controller's sync, so a copy cannot be deleted while the revision that will use it is being created.
package configcopy

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

// markAnnotation holds the copy's own NAMESPACE/NAME. If a user duplicates a copy under another name, it does not match, and we leave that alone.
const markAnnotation = extension.Prefix + "snapshot-name"

// Keeper makes, maintains and deletes copies.
type Keeper struct {
	Store  Store
	Key    serverkey.Source
	Budget *writebudget.Budget
	// checked maps a config's key to its *lastCheck. It has no entry for a config without copies.
	checked sync.Map
}

// Attach rewrites a new revision's template to refer to copies, and creates them. An undo reuses the copies of the revision that it
// returns to; lost lists the sources for which that copy has been deleted.
func (k *Keeper) Attach(ctx context.Context, config *appsv1.DeploymentConfig, namespaceUID types.UID, revisions revision.List, r *revision.Revision) (lost []references.Object, _ error) {
	scope, renames := config.Annotations[extension.CopiesAnnotation], revisions.CopiesOfUndo(config)
	if scope == "" && len(renames) == 0 {
		return nil, nil
	}
	k.Changed(cache.KeyOf(config))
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
		name, err := k.copy(ctx, config, namespaceUID, source, required[source])
		if err != nil {
			return nil, err
		}
		renames[source] = name
	}
	references.Rename(r.Spec.Template, renames)
	r.MarkCopies()
	return lost, nil
}

// copy creates the source's copy and returns its name. A missing optional source gets a name that no object has, so this
// revision's pods never see it. A missing source that the pods may create themselves keeps its own name.
func (k *Keeper) copy(ctx context.Context, config *appsv1.DeploymentConfig, namespaceUID types.UID, source references.Object, required bool) (string, error) {
	if len(utilvalidation.IsDNS1123Subdomain(source.Name)) > 0 {
		return source.Name, nil // No object can have this name.
	}
	content, err := Read(ctx, k.Store, config.Namespace, config.Spec.Template, source)
	switch missing := new(MissingError); {
	case errors.As(err, missing) && !required:
		return references.CopyName(source.Name, references.NoData), nil
	case errors.As(err, missing):
		return "", err
	case err != nil:
		return "", fmt.Errorf("reading the %s: %w", source, err)
	case content == nil:
		return source.Name, nil
	}
	key, err := k.Key(ctx)
	if err != nil {
		return "", err
	}
	made := references.Object{Kind: source.Kind, Name: copyName(key, config.UID, source, content.data())}
	existing, err := k.Store.Get(ctx, config.Namespace, made)
	switch {
	case apierrors.IsNotFound(err):
		err = k.create(ctx, config, namespaceUID, made, content)
	case err == nil && (existing.data() != content.data() || existing.DeletionTimestamp != nil):
		err = fmt.Errorf("the %s is in the way; delete it", made)
	}
	if err != nil {
		return "", fmt.Errorf("copying the %s: %w", source, err)
	}
	return made.Name, nil
}

func copyName(key serverkey.Key, config types.UID, source references.Object, data string) string {
	return references.CopyName(source.Name, key.Digest(fmt.Sprintf("copy %s %s %s", config, source, data)))
}

// create does not copy the source's labels and annotations, which would make other tools manage the copy.
func (k *Keeper) create(ctx context.Context, config *appsv1.DeploymentConfig, namespaceUID types.UID, made references.Object, content *Content) error {
	content.ObjectMeta = metav1.ObjectMeta{
		Name: made.Name, Namespace: config.Namespace, Labels: labels.Set{copyclient.ConfigLabel: config.Name},
		Annotations: map[string]string{markAnnotation: config.Namespace + "/" + made.Name},
	}
	ownership.Protect(content, config, namespaceUID)
	// Use the write budget: a GitOps tool that prunes unknown objects would have us create the same copy in a loop.
	write := writebudget.Write{Namespace: config.Namespace, Object: config.UID, Part: made.String(), Bytes: len(content.data())}
	return k.Budget.Do(write, func() error { return k.Store.Create(ctx, made.Kind, content) })
}
