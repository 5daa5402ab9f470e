package deployment

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// host stores revisions in the cache, as a cluster whose replication manager never catches up.
type host struct {
	kubernetes.Interface
	corev1client.CoreV1Interface
	corev1client.ReplicationControllerInterface
	cache *cache.Cache
}

func (h host) CoreV1() corev1client.CoreV1Interface { return h }

func (h host) ReplicationControllers(string) corev1client.ReplicationControllerInterface { return h }

func (h host) Update(_ context.Context, rc *corev1.ReplicationController, _ metav1.UpdateOptions) (*corev1.ReplicationController, error) {
	return rc, h.cache.Controllers.Update(rc)
}

func TestStartsWaitForTheCluster(t *testing.T) {
	view := cache.New(clocktesting.NewFakePassiveClock(start))
	var woken []types.NamespacedName
	c := &Controller{
		Cache: view, Wake: func(key types.NamespacedName) { woken = append(woken, key) },
		Executor: &executor.Executor{Host: host{cache: view}, Journal: view, Budget: writebudget.New(clock.RealClock{}), Recorder: &record.FakeRecorder{}},
	}
	// The second sync finds nothing to write.
	sync := func(number int) (phase revision.Phase, after time.Duration) {
		for range 2 {
			var err error
			if after, err = c.Sync(t.Context(), web(number)); err != nil {
				t.Fatal(err)
			}
		}
		return revision.From(view.ControllersOf(web(number))[0]).Phase(), after
	}
	for i := range second + 1 {
		config := fixture.Config(web(i).Name, func(c *appsv1.DeploymentConfig) { c.Namespace = web(i).Namespace })
		utilruntime.Must(errors.Join(view.Configs.Add(config), view.Controllers.Add(fixture.Revision(config, 1, revision.New, 0).ReplicationController)))
		phase, after := sync(i)
		if waits := phase == revision.New && after == slotLifetime; waits != (i >= first) {
			t.Fatalf("web%d is %s, and is looked at again after %s", i, phase, after)
		}
	}

	// The cluster has made the pods of most configs, and another config is deleted.
	for i := waveHolders + 1; i < first; i++ {
		view.ControllersOf(web(i))[0].Status.Replicas = 1
		sync(i)
	}
	utilruntime.Must(view.Configs.Delete(view.Config(web(0))))
	sync(0)
	if want := []types.NamespacedName{web(first), web(second)}; !slices.Equal(woken, want) {
		t.Fatalf("woke %v, want %v", woken, want)
	}
	if phase, _ := sync(first); phase != revision.Running {
		t.Errorf("the first in line is %s", phase)
	}
}
