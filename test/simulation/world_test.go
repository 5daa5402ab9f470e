package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

var key = types.NamespacedName{Namespace: "shop", Name: "web"}

// world is the truth: what the API servers hold. A stored object is never changed, only replaced.
type world struct {
	random *rand.Rand
	clock  *clocktesting.FakeClock
	faulty bool

	version     int
	config      *appsv1.DeploymentConfig
	controllers []*corev1.ReplicationController
	pods        []*corev1.Pod
	// processes are the server, first, and the deployers.
	processes []*process
	refusal   refusal
	outageEnd time.Time
	// meshed says that every deployer and hook pod gets a container that never ends.
	meshed bool
	// cutOff has the pods whose node does not answer, and until when.
	cutOff map[types.UID]time.Time
	// pausedByGate holds from the server's pause of the config to the user's resume.
	pausedByGate bool
	configMaps   []*configcopy.Content
	features
	platform
	network
	memory

	traced    bool
	trace     strings.Builder
	violation error
}

func newWorld(seed uint64, traced bool) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		faulty: true, cutOff: map[types.UID]time.Time{}, traced: traced, memory: newMemory(),
	}
	w.features, w.endpoints = w.pickFeatures(), map[string][]*corev1.Pod{}
	w.pickPolicy()
	w.processes, w.meshed = []*process{w.startServer()}, w.chance(4)
	if w.hasCopies {
		w.editSettings()
	}
	if w.hasTraffic {
		w.applyNetwork()
	}
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) note(format string, args ...any) {
	if w.traced {
		fmt.Fprintf(&w.trace, "%s %s\n", w.clock.Now().Format("15:04:05"), fmt.Sprintf(format, args...))
	}
}

func (w *world) violate(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
		w.note("VIOLATION: %v", w.violation)
	}
}

func (w *world) moves() []func() {
	moves := w.networkMoves(w.clusterMoves())
	for _, p := range w.processes {
		moves = p.addMoves(moves)
	}
	return moves
}

// step does one of the things that could happen now. If there is none it moves the clock on to the
// next timer, and without a timer it reports false.
func (w *world) step() bool {
	if moves := w.moves(); len(moves) > 0 {
		pick(w, moves...)()
		w.checkAlways()
		return true
	}
	w.checkTrafficIsServed()
	timers := append(slices.Collect(maps.Values(w.cutOff)), w.refusal.until, w.outageEnd, w.gatewayDue)
	for _, p := range w.processes {
		for _, l := range p.loops {
			timers = append(timers, l.wakeAt)
		}
	}
	if timers = slices.DeleteFunc(timers, func(at time.Time) bool { return !at.After(w.clock.Now()) }); len(timers) == 0 {
		return false
	}
	next := slices.MinFunc(timers, time.Time.Compare)
	w.checkNotHung(next)
	w.setClock(next)
	return true
}

func (w *world) setClock(now time.Time) {
	w.clock.SetTime(now)
	w.followWithGateway()
	w.excuseLongUnready()
}

// stamp gives an object its next resource version, and sends the change to every process's watch.
func (w *world) stamp(kind cache.Kind, object metav1.Object, deleted bool) {
	w.version, w.movedAt = w.version+1, w.clock.Now()
	object.SetResourceVersion(strconv.Itoa(w.version))
	if object.GetUID() == "" {
		object.SetUID(types.UID("u" + object.GetResourceVersion()))
		object.SetNamespace(key.Namespace)
		object.SetCreationTimestamp(metav1.NewTime(w.clock.Now()))
		object.SetGeneration(1)
	}
	for _, p := range w.processes {
		p.unseen[kind] = append(p.unseen[kind], watchEvent{object, deleted})
	}
}

func (w *world) storeConfig(config *appsv1.DeploymentConfig) *appsv1.DeploymentConfig {
	w.stamp(cache.Config, config, false)
	w.config = config
	return config
}

func find[T metav1.Object](objects []T, name string) (found T, index int) {
	if index = slices.IndexFunc(objects, func(object T) bool { return object.GetName() == name }); index >= 0 {
		found = objects[index]
	}
	return found, index
}

// put replaces, adds or removes an object by its name.
func put[T metav1.Object](objects []T, object T, deleted bool) []T {
	_, i := find(objects, object.GetName())
	switch {
	case deleted:
		return slices.Delete(objects, i, i+1)
	case i < 0:
		return append(objects, object)
	}
	objects[i] = object
	return objects
}

func (w *world) storeController(rc corev1.ReplicationController, deleted bool) *corev1.ReplicationController {
	if old, _ := find(w.controllers, rc.Name); old != nil && !sameSpec(old, &rc) {
		rc.Generation++
	}
	w.stamp(cache.Revision, &rc, deleted)
	w.controllers = put(w.controllers, &rc, deleted)
	return &rc
}

// sameSpec compares what the controllers may change.
func sameSpec(a, b *corev1.ReplicationController) bool {
	before, after := revision.From(a), revision.From(b)
	return before.Size() == after.Size() && before.Gated() == after.Gated() && before.LabelsNewPods() == after.LabelsNewPods()
}

func isHelper(pod *corev1.Pod) bool { return pod.Labels[revision.HelperLabel] != "" }

func kindOf(pod *corev1.Pod) cache.Kind {
	if isHelper(pod) {
		return cache.Helper
	}
	return cache.Pod
}

func (w *world) storePod(pod corev1.Pod, deleted bool) *corev1.Pod {
	w.stamp(kindOf(&pod), &pod, deleted)
	w.pods = put(w.pods, &pod, deleted)
	return &pod
}

const gracePeriod = 10 * time.Second

// terminate is a graceful deletion.
func (w *world) terminate(pod *corev1.Pod) {
	if pod.DeletionTimestamp == nil {
		next := *pod
		next.DeletionTimestamp = new(metav1.NewTime(w.clock.Now().Add(gracePeriod)))
		w.storePod(next, false)
	}
}

func (w *world) revisions() revision.List {
	if w.config == nil {
		return nil
	}
	return revision.Owned(w.config, w.controllers)
}
