package controller

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

type syncFunc func(context.Context, types.NamespacedName)

func (f syncFunc) Sync(ctx context.Context, config types.NamespacedName) (time.Duration, error) {
	f(ctx, config)
	return 0, nil
}

func TestHangingNamespacesLeaveWorkersToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hanging, timedOut, served atomic.Int64
		loop := NewLoop("", syncFunc(func(ctx context.Context, config types.NamespacedName) {
			if config.Namespace == "neighbour" {
				served.Add(1)
				return
			}
			hanging.Add(1)
			if <-ctx.Done(); Background(ctx).Err() == nil {
				timedOut.Add(1)
			}
		}))
		go loop.Run(t.Context(), 20)
		add := func(namespace string) {
			for i := range 40 {
				loop.Add(types.NamespacedName{Namespace: namespace, Name: strconv.Itoa(i)})
			}
			synctest.Wait()
		}
		if add("hangs"); hanging.Load() != 5 {
			t.Errorf("one namespace has %d of 20 workers", hanging.Load())
		}
		for i := range 10 {
			add(fmt.Sprint("hangs", i))
		}
		if add("neighbour"); served.Load() != 40 {
			t.Errorf("beside 11 hanging namespaces, %d of 40 configs are synced", served.Load())
		}
		time.Sleep(time.Hour)
		if timedOut.Load() != 11*40 {
			t.Errorf("%d of %d syncs met their deadline", timedOut.Load(), 11*40)
		}
	})
}
