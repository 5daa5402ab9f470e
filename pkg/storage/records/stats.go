package records

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage"
)

// sizeEstimate feeds the cost estimates of API priority and fairness.
type sizeEstimate struct {
	// average follows the payloads that were read lately.
	average atomic.Int64
	keys    atomic.Pointer[storage.KeysFunc]
}

func (s *sizeEstimate) observe(size int) {
	if average := s.average.Load(); average == 0 {
		s.average.Store(int64(size))
	} else {
		s.average.Add((int64(size) - average) / 16)
	}
}

// EnableResourceSizeEstimation lets Stats count the keys of the watch cache.
func (s *Store) EnableResourceSizeEstimation(keys storage.KeysFunc) error {
	s.sizeEstimate.keys.Store(&keys)
	return nil
}

// Stats counts the objects, and estimates their size.
func (s *Store) Stats(ctx context.Context) (storage.Stats, error) {
	if cached := s.sizeEstimate.keys.Load(); cached != nil {
		keys, err := (*cached)(ctx)
		return storage.Stats{ObjectCount: int64(len(keys)), EstimatedAverageObjectSizeBytes: s.sizeEstimate.average.Load()}, err
	}
	all, err := s.readPage(ctx, location{}, metav1.ListOptions{}, storage.Everything)
	return storage.Stats{ObjectCount: int64(len(all.objects))}, err
}
