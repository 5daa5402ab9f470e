package configcopy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Upkeep is what Maintain works from.
type Upkeep struct {
	Config       *appsv1.DeploymentConfig
	NamespaceUID types.UID
	Revisions    revision.List
	// Controllers are the ReplicationControllers named like the config's revisions. One that it no longer owns still uses its copies.
	Controllers []*corev1.ReplicationController
	Now         time.Time
}

// Loss is a copy that someone has deleted, and whose source no longer has its data.
type Loss struct {
	Revision string
	Source   references.Object
	Copy     string
}

// checked is the result of the last Maintain. It is reused until the fingerprint changes or recheckAt, if set, has passed.
type checked struct {
	fingerprint string
	recheckAt   time.Time
	losses      []Loss
}

// Changed makes the next Maintain or Sweep list the config's copies again.
func (k *Keeper) Changed(config types.NamespacedName) { k.checked.Store(config, &checked{}) }

// Maintain adopts and protects the copies that revisions use, recreates deleted ones, and deletes unused ones.
// It returns the losses of the serving and the unfinished revisions, and when to requeue.
func (k *Keeper) Maintain(ctx context.Context, u Upkeep) (_ []Loss, after time.Duration, _ error) {
	key := cache.KeyOf(u.Config)
	if _, known := k.checked.Load(key); !known && !slices.ContainsFunc(u.Revisions, (*revision.Revision).HasCopies) {
		return nil, 0, nil
	}
	found, _ := k.checked.LoadOrStore(key, &checked{})
	last, used := found.(*checked), usedBy(u.Controllers)
	next := &checked{fingerprint: fmt.Sprint(u.Config.UID, references.Sorted(used), u.running(), u.mayPrune())}
	if last.fingerprint == next.fingerprint && (last.recheckAt.IsZero() || last.recheckAt.After(u.Now)) {
		return last.losses, max(last.recheckAt.Sub(u.Now), 0), nil
	}
	listed, err := k.Store.List(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	for _, stored := range listed {
		_, isUsed := used[stored.Object()]
		wait, err := k.keepOrDelete(ctx, u, stored, isUsed)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, 0, fmt.Errorf("keeping the %s: %w", stored.Object(), err)
		}
		if after = max(after, wait); after > 0 {
			next.recheckAt = u.Now.Add(after)
		}
	}
	if next.losses, err = k.replaceDeleted(ctx, u, listed); err != nil {
		return nil, 0, err
	}
	k.checked.CompareAndSwap(key, last, next) // It fails if Changed was called meanwhile.
	return next.losses, after, nil
}

func usedBy(controllers []*corev1.ReplicationController) map[references.Object]bool {
	used := map[references.Object]bool{}
	for _, rc := range controllers {
		maps.Copy(used, references.Required(rc.Spec.Template))
	}
	return used
}

// running names the serving and the unfinished revisions.
func (u Upkeep) running() (names []string) {
	serving := u.Revisions.Serving()
	for _, r := range u.Revisions {
		if r == serving || r.Phase().Active() {
			names = append(names, r.Name)
		}
	}
	return names
}

// mayPrune is false while the cache lacks the latest revision. A create that timed out may have succeeded, and its copies would look unused.
func (u Upkeep) mayPrune() bool { return u.Revisions.Get(u.Config.Status.LatestVersion) != nil }

func (k *Keeper) keepOrDelete(ctx context.Context, u Upkeep, stored copyclient.Copy, used bool) (after time.Duration, _ error) {
	mark, owned := stored.Annotations[markAnnotation], ownership.BelongsTo(&stored, u.Config)
	switch {
	case stored.DeletionTimestamp != nil || !strings.HasSuffix(mark, "/"+stored.Name):
		return 0, nil
	case ownership.LeftBehind(&stored, u.Config) && !used:
		return 0, k.Store.Delete(ctx, stored)
	case owned && !used && u.mayPrune():
		return 0, k.Store.Delete(ctx, stored)
	// An unused orphan is left alone, because a restore may still bring its revision.
	case owned, used && metav1.GetControllerOfNoCopy(&stored) == nil:
		due, after := ownership.ProtectionDue(&stored, u.Config, u.Now)
		if !due {
			return after, nil
		}
		next := stored
		ownership.Protect(&next, u.Config, u.NamespaceUID)
		next.Annotations[markAnnotation] = stored.Namespace + "/" + stored.Name
		return 0, k.updateOwners(ctx, stored, next)
	}
	return 0, nil
}

// assumedCopyBytes is what an update of a copy costs the write budget. We read only metadata, which lacks the real size.
const assumedCopyBytes = 256 << 10

func (k *Keeper) updateOwners(ctx context.Context, stored, next copyclient.Copy) error {
	write := writebudget.Write{Namespace: stored.Namespace, Object: stored.UID, Bytes: assumedCopyBytes}
	return k.Budget.Do(write, func() error { return k.Store.UpdateMetadata(ctx, stored, next) })
}

func (k *Keeper) replaceDeleted(ctx context.Context, u Upkeep, listed []copyclient.Copy) (losses []Loss, _ error) {
	// A copy's name is derived from the config's UID, which a restore changes. So try the UID in each revision too.
	uids, renames := sets.New(u.Config.UID), map[string]map[references.Object]string{}
	for _, r := range u.Revisions {
		if was, err := r.SharedConfig(); r.HasCopies() && err == nil {
			uids.Insert(was.UID)
			renames[r.Name] = references.Renames(was.Spec.Template, r.Spec.Template)
		}
	}
	present, running := map[references.Object]bool{}, u.running()
	for _, stored := range listed {
		present[stored.Object()] = true
	}
	for _, r := range slices.Backward(u.Revisions) {
		for _, source := range references.Sorted(renames[r.Name]) {
			copied := references.Object{Kind: source.Kind, Name: renames[r.Name][source]}
			if _, known := present[copied]; !known {
				var err error
				if present[copied], err = k.replace(ctx, u, source, copied, uids); err != nil {
					return nil, fmt.Errorf("making the %s again: %w", copied, err)
				}
			}
			if !present[copied] && slices.Contains(running, r.Name) {
				losses = append(losses, Loss{r.Name, source, copied.Name})
			}
		}
	}
	return losses, nil
}

// replace recreates a deleted copy if the digest in its name still matches the source's data. It returns false if the data is lost.
func (k *Keeper) replace(ctx context.Context, u Upkeep, source, copied references.Object, uids sets.Set[types.UID]) (bool, error) {
	if copied.Name == references.CopyName(source.Name, references.NoData) {
		return true, nil
	}
	// The copy may still exist, and only have lost the label that List selects by.
	if _, err := k.Store.Get(ctx, u.Config.Namespace, copied); !apierrors.IsNotFound(err) {
		return true, err
	}
	key, err := k.Key(ctx)
	if err != nil {
		return false, err
	}
	isCopyOf := func(data string) bool {
		return slices.ContainsFunc(uids.UnsortedList(), func(uid types.UID) bool { return copyName(key, uid, source, data) == copied.Name })
	}
	// Release 0.2 named the copy of a missing optional source after this digest, and not references.NoData.
	if isCopyOf("absent") {
		return true, nil
	}
	content, err := k.Store.Get(ctx, u.Config.Namespace, source)
	switch {
	case apierrors.IsNotFound(err) || err == nil && !isCopyOf(content.data()):
		return false, nil
	case err != nil:
		return false, err
	}
	err = k.create(ctx, u.Config, u.NamespaceUID, copied, content)
	if apierror.IsRefusal(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return false, RefusedError{Loss{Source: source, Copy: copied.Name}, err}
	}
	if apierrors.IsAlreadyExists(err) || apierror.IsRefusal(err) {
		return true, nil
	}
	return true, err
}

// RefusedError says that the cluster refused to recreate a deleted copy, for example because of a quota.
type RefusedError struct {
	Loss
	error
}

// Sweep deletes the copies that a deleted config has left behind, and orphans those that its orphaned revisions use.
// confirmGone reads the config live.
func (k *Keeper) Sweep(ctx context.Context, config types.NamespacedName, orphans []*corev1.ReplicationController, confirmGone func() (bool, error)) error {
	last, known := k.checked.Load(config)
	if !known {
		return nil
	}
	listed, err := k.Store.List(ctx, config)
	if err != nil {
		return err
	}
	if listed = slices.DeleteFunc(listed, func(stored copyclient.Copy) bool { return !ownership.LeftBehind(&stored, nil) }); len(listed) > 0 {
		if gone, err := confirmGone(); !gone {
			return err
		}
	}
	used := usedBy(orphans)
	for _, stored := range listed {
		if _, isUsed := used[stored.Object()]; isUsed {
			next := stored
			ownership.Disown(&next)
			err = k.updateOwners(ctx, stored, next)
		} else {
			err = k.Store.Delete(ctx, stored)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("clearing up the %s: %w", stored.Object(), err)
		}
	}
	k.checked.CompareAndDelete(config, last)
	return nil
}
