package handover

import (
	"context"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

const (
	storeAnnotation       = "dc-apiserver.io/store"
	checkpointAnnotation  = "dc-apiserver.io/checkpoint"
	predecessorAnnotation = "dc-apiserver.io/predecessor-revision"
)

// Marks record outside the store which store is current. They are annotations on the leader election Lease.
type Marks struct {
	// Store is the store that served last. It is empty in a new namespace, and after release 0.1.0, which writes no marks.
	Store StoreKind
	// Checkpoint is the highest that an etcd store has reached. A store with a lower one is behind.
	Checkpoint int64
	// PredecessorRevision is the Predecessors.Revision at the time when Store last took over.
	PredecessorRevision int64
}

// Marks reads the marks from the Lease.
func (i Installation) Marks(ctx context.Context) (Marks, error) {
	lease, err := i.Host.CoordinationV1().Leases(i.Namespace).Get(ctx, version.Component, metav1.GetOptions{})
	if err != nil {
		return Marks{}, apierror.IgnoreNotFound(err)
	}
	return marksOf(lease), nil
}

func marksOf(lease *coordinationv1.Lease) Marks {
	return Marks{
		Store:      StoreKind(lease.Annotations[storeAnnotation]),
		Checkpoint: numberIn(lease.Annotations, checkpointAnnotation), PredecessorRevision: numberIn(lease.Annotations, predecessorAnnotation),
	}
}

func numberIn(annotations map[string]string, key string) int64 {
	number, _ := strconv.ParseInt(annotations[key], 10, 64) // A missing annotation counts as 0.
	return number
}

// Mark writes the marks to the Lease. It never lowers the checkpoint.
func (i Installation) Mark(ctx context.Context, marks Marks) error {
	leases := i.Host.CoordinationV1().Leases(i.Namespace)
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		lease, err := leases.Get(ctx, version.Component, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			lease, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: version.Component}}, metav1.CreateOptions{})
		}
		if err != nil {
			return err
		}
		old := marksOf(lease)
		if marks.Checkpoint = max(marks.Checkpoint, old.Checkpoint); marks == old {
			return nil
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, storeAnnotation, string(marks.Store))
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, checkpointAnnotation, strconv.FormatInt(marks.Checkpoint, 10))
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, predecessorAnnotation, strconv.FormatInt(marks.PredecessorRevision, 10))
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
}
