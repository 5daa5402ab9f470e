package handover

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// LockName is the Lease that a replica holds while it fills the cluster store.
const LockName = "dc-apiserver-storage"

// Locked runs work while it holds the Lease LockName. The context of work ends if the Lease is lost.
func (i Installation) Locked(ctx context.Context, identity string, work func(context.Context) error) error {
	election, resign := context.WithCancel(ctx)
	held, ended := make(chan context.Context, 1), make(chan struct{})
	defer func() {
		resign()
		<-ended
	}()
	go func() {
		defer close(ended)
		leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
			Name: LockName,
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: i.Namespace, Name: LockName},
				Client:     i.Host.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
			},
			LeaseDuration: 10 * time.Second, RenewDeadline: 7 * time.Second, RetryPeriod: 500 * time.Millisecond, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { held <- term },
				OnStoppedLeading: func() {},
			},
		})
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case term := <-held:
		return work(term)
	}
}
