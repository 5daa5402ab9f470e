package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/recovery"
)

// restore merges a backup into a store that is serving, and reports each config that it leaves out.
// It removes no config, and takes none back to an earlier revision or size.
func restore(ctx context.Context, content Content, sameCluster bool, store configstore.Store, report io.Writer) error {
	stored, err := store.List(ctx)
	if err != nil {
		return err
	}
	live, restored, unchanged := configstore.ByKey(stored), 0, 0
	for _, saved := range content.Configs {
		key := configstore.Key(saved)
		merged, refusal := merge(saved, live[key], sameCluster)
		if refusal == nil && live[key] != nil && configstore.Same(merged, live[key]) {
			unchanged++
			continue
		}
		if refusal == nil {
			refusal = store.Swap(ctx, live[key], merged)
			if refusal != nil && !errors.Is(refusal, configstore.ErrChanged) && !errors.Is(refusal, configstore.ErrNoNamespace) {
				return fmt.Errorf("%s: %w; %d configs were restored before it, and restoring again is safe", key, refusal, restored)
			}
		}
		if refusal != nil {
			fmt.Fprintf(report, "Left out %s: %v.\n", key, refusal)
			continue
		}
		restored++
	}
	_, err = fmt.Fprintf(report, "Restored %d of %d configs; %d were the same already. No restart is needed.\n", restored, len(content.Configs), unchanged)
	return err
}

// merge returns the config to store, or an error that says why it is left out. live is nil if the store has no such config.
func merge(saved, live *appsv1.DeploymentConfig, sameCluster bool) (*appsv1.DeploymentConfig, error) {
	switch {
	case saved.DeletionTimestamp != nil:
		return nil, errors.New("it was being deleted when the backup was taken")
	case live == nil && sameCluster && recovery.HadRevisions(saved):
		return nil, errors.New("it was deleted after the backup; `snapshot show` prints it, to apply anew")
	case live == nil && sameCluster:
		return saved, nil
	case live == nil:
		// The garbage collector deletes a config whose owners it cannot find, and UIDs differ between clusters.
		moved := saved.DeepCopy()
		moved.OwnerReferences = nil
		return moved, nil
	case configstore.Same(saved, live):
		return live, nil
	case live.UID != saved.UID:
		return nil, errors.New("another config has its name now")
	case live.DeletionTimestamp != nil:
		return nil, errors.New("it is being deleted")
	case live.Status.LatestVersion > saved.Status.LatestVersion:
		return nil, errors.New("it has been rolled out since the backup")
	case rollingOut(live) || rollingOut(saved):
		// spec.paused may have been set by a gate, so restoring it could pause or resume the rollout.
		return nil, errors.New("its rollout is under way, or was when the backup was taken")
	}
	merged := saved.DeepCopy()
	merged.Generation, merged.Status, merged.OwnerReferences = live.Generation, live.Status, live.OwnerReferences
	if history.Keep(merged, live); live.Status.LatestVersion > 0 {
		merged.Spec.Replicas = live.Spec.Replicas
	}
	if !equality.Semantic.DeepEqual(merged.Spec, live.Spec) {
		merged.Generation++
	}
	merged.Generation = max(merged.Generation, saved.Generation)
	return merged, nil
}

func rollingOut(config *appsv1.DeploymentConfig) bool {
	return slices.Contains([]string{appsv1.ReasonRevisionCreated, appsv1.ReasonRevisionUpdated, appsv1.ReasonPaused, appsv1.ReasonResumed},
		config.Status.Condition(appsv1.DeploymentProgressing).Reason)
}

// restoreMissing creates the image streams or Templates that the store lacks. It changes none that exists.
func restoreMissing(ctx context.Context, saved []configstore.Object, sameCluster bool, store configstore.ResourceStore, report io.Writer) error {
	stored, err := store.List(ctx)
	if err != nil || len(saved) == 0 {
		return err
	}
	live, restored := configstore.ByKey(stored), 0
	for _, object := range saved {
		key := configstore.Key(object)
		var refusal error
		switch existing := live[key]; {
		case existing != nil && (configstore.Same(existing, object) || configstore.Same(existing, configstore.AsRestored(object))):
			continue
		case existing != nil:
			refusal = errors.New("it exists in another form; delete it first to get the backup's")
		case object.GetDeletionTimestamp() != nil:
			refusal = errors.New("it was being deleted when the backup was taken")
		default:
			if !sameCluster {
				object.SetOwnerReferences(nil)
			}
			if refusal = store.Swap(ctx, nil, configstore.AsRestored(object)); refusal == nil {
				restored++
				continue
			}
			if !errors.Is(refusal, configstore.ErrChanged) && !errors.Is(refusal, configstore.ErrNoNamespace) {
				return fmt.Errorf("%s: %w; restoring again is safe", key, refusal)
			}
		}
		fmt.Fprintf(report, "Left out the %s %s: %v.\n", store.Kind.Kind, key, refusal)
	}
	_, err = fmt.Fprintf(report, "Restored %d of %d %s.\n", restored, len(saved), store.Resource.Resource)
	return err
}
