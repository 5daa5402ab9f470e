package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	goruntime "runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// BenchmarkPacking measures a config with ten finished revisions of a 4 kB template: the heap
// that the cache keeps for each revision, and the time and allocations of one Input.
func BenchmarkPacking(b *testing.B) {
	const revisions = 10
	config := fixture.Config("web", fixture.Version(revisions), fixture.Container(func(container *corev1.Container) {
		for i := range 45 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i)}))})
		}
	}))
	config.Namespace = "shop"
	for _, packs := range []bool{false, true} {
		b.Run(fmt.Sprint("packs=", packs), func(b *testing.B) {
			c := New(clock.RealClock{})
			for number := range int64(revisions) {
				// A decoded revision shares no string with another, as when it comes from a watch.
				encoded, err := fixture.Revision(config, number+1, revision.Complete, 0).Marshal()
				received := &corev1.ReplicationController{}
				utilruntime.Must(errors.Join(err, received.Unmarshal(encoded)))
				var cached runtime.Object = received
				if packs {
					cached, err = c.Shrink(Revision, received)
				}
				utilruntime.Must(errors.Join(err, c.Controllers.Add(cached)))
			}
			b.ReportAllocs()
			for b.Loop() {
				c.Input(config)
			}
			filled := liveHeap()
			utilruntime.Must(c.Controllers.Replace(nil, ""))
			b.ReportMetric((filled-liveHeap())/revisions, "kept-B/revision")
		})
	}
}

func liveHeap() float64 {
	// It takes two collections to empty a sync.Pool.
	goruntime.GC()
	goruntime.GC()
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
