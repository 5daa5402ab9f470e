package request

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestPanicFailsOneRequest(t *testing.T) {
	view, config, woken := cache.New(clock.RealClock{}), fixture.Config("web"), make(chan types.NamespacedName)
	config.Namespace = "shop"
	utilruntime.Must(view.Configs.Add(config))
	var (
		runner   Runner[error]
		recorded error
	)
	kind := Kind[error]{
		Cache: view, Wake: func(key types.NamespacedName) { woken <- key }, MayAsk: func(types.NamespacedName) bool { return true },
		Pending: func(rollout.Input) *Request[error] {
			return &Request[error]{
				Perform: func(context.Context) error { panic("a fault") },
				Failed:  func(err error) error { return err },
				Record:  func(_ context.Context, answer error) error { recorded = answer; return nil },
			}
		},
	}
	_, startErr := runner.Sync(t.Context(), cache.KeyOf(config), kind)
	_, recordErr := runner.Sync(t.Context(), <-woken, kind)
	if startErr != nil || recordErr != nil || !errors.Is(recorded, panics.ErrPanicked) {
		t.Errorf("recorded %v, with the errors %v and %v", recorded, startErr, recordErr)
	}
}
