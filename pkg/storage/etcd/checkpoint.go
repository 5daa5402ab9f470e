package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

const (
	// checkpointPeriod is the least time between checkpoints. A restored etcd can lack that much of the writes unnoticed.
	checkpointPeriod = 500 * time.Millisecond
	checkPeriod      = time.Second
	requestTimeout   = 20 * time.Second
)

// ErrLost says that the etcd was emptied or restored while the server was running.
var ErrLost = errors.New("etcd has lost its data or was restored; the server restarts to rebuild the configs from their revisions")

// checkpoint is a counter kept both in the etcd and on the host's Lease. An etcd with a lower count than the Lease is behind.
// etcd's own revision cannot serve for this, because a restore may raise it.
type checkpoint struct {
	Count int64 `json:"count"`
	// Recovered is the Count at the last recovery. A replica that started before then has stale caches.
	Recovered int64 `json:"recovered"`
}

// storeState is the content of the keys origin and checkpoint.
type storeState struct {
	origin types.UID
	checkpoint
	// checkpointRevision is 0 if there is no checkpoint.
	checkpointRevision int64
}

func (s *Store) read(ctx context.Context) (found storeState, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := s.client.Txn(ctx).Then(clientv3.OpGet(s.key("origin")), clientv3.OpGet(s.key("checkpoint"))).Commit()
	if err != nil {
		return storeState{}, fmt.Errorf("etcd at %s does not answer: %w", strings.Join(s.client.Endpoints(), ", "), err)
	}
	for _, origin := range answer.Responses[0].GetResponseRange().Kvs {
		found.origin = types.UID(origin.Value)
	}
	for _, stored := range answer.Responses[1].GetResponseRange().Kvs {
		found.checkpointRevision, err = stored.ModRevision, json.Unmarshal(stored.Value, &found.checkpoint)
	}
	return found, err
}

// Origin is the UID of the cluster that the content belongs to. It is empty for a new store.
func (s *Store) Origin(ctx context.Context) (types.UID, error) {
	found, err := s.read(ctx)
	return found.origin, err
}

// SetOrigin declares the content complete for this cluster.
func (s *Store) SetOrigin(ctx context.Context, cluster types.UID) error {
	_, err := s.client.Put(ctx, s.key("origin"), string(cluster))
	return err
}

// Lost ends with ErrLost once the etcd is known to have been emptied or restored.
func (s *Store) Lost() context.Context { return s.lost }

// Intact fails if an outside etcd has been emptied or restored. That cannot happen to a running embedded one.
func (s *Store) Intact(ctx context.Context) error {
	if s.Embedded != nil {
		return nil
	}
	_, err := s.readIntact(ctx)
	return err
}

func (s *Store) readIntact(ctx context.Context) (storeState, error) {
	// Load before the read: afterwards, seen could be newer than what was read, which would look like a loss.
	seen := s.seen.Load()
	found, err := s.read(ctx)
	if err == nil && (found.origin == "" || found.Count < seen.Count || found.Recovered != seen.Recovered) {
		s.lose(ErrLost)
	}
	if s.lost.Err() != nil {
		return storeState{}, ErrLost
	}
	if err == nil && found.Count > seen.Count {
		s.seen.CompareAndSwap(seen, &found.checkpoint)
	}
	return found, err
}

// advance writes the next checkpoint to etcd first and to the Lease second, so that a current etcd never looks behind.
func (s *Store) advance(ctx context.Context, read func(context.Context) (storeState, error), next func(checkpoint) checkpoint) error {
	for {
		found, err := read(ctx)
		if err != nil {
			return err
		}
		advanced, key := next(found.checkpoint), s.key("checkpoint")
		encoded, err := json.Marshal(advanced)
		if err != nil {
			return err
		}
		answer, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", found.checkpointRevision)).Then(clientv3.OpPut(key, string(encoded))).Commit()
		if err != nil {
			return err
		}
		if answer.Succeeded {
			s.seen.Store(&advanced)
			return s.Installation.Mark(ctx, handover.Marks{Store: s.kind(), Checkpoint: advanced.Count})
		}
	}
}

// Run advances the checkpoint after writes until the context ends, and then once more for the last writes.
func (s *Store) Run(ctx context.Context) {
	checks := time.NewTicker(checkPeriod)
	for ctx.Err() == nil {
		select {
		case <-checks.C:
			// Check even without requests: another replica may soon refill the etcd, and this one's caches would be stale.
			_ = s.Intact(ctx)
		case <-s.written:
			s.coverWrites(ctx)
			time.Sleep(checkpointPeriod)
		case <-ctx.Done():
		}
	}
	if len(s.written) > 0 {
		s.coverWrites(ctx)
	}
}

func (s *Store) coverWrites(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := s.advance(ctx, s.readIntact, func(c checkpoint) checkpoint {
		c.Count++
		return c
	})
	if err != nil && !errors.Is(err, ErrLost) {
		klog.FromContext(ctx).Error(err, "Cannot write a checkpoint")
		s.noteWrite()
	}
}

func (s *Store) noteWrite() {
	select {
	case s.written <- struct{}{}:
	default:
	}
}
