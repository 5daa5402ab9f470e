package controller

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
)

// fairQueue serves namespaces round-robin and limits the workers of each, so that a busy or hanging namespace
// does not delay the others. The workqueue that wraps it drops duplicates.
type fairQueue struct {
	lock    sync.Mutex
	turns   []string
	waiting map[string][]types.NamespacedName
	length  int

	workers int
	// syncing counts the busy workers by namespace, and busy all of them.
	syncing map[string]int
	busy    int
}

var _ workqueue.Queue[types.NamespacedName] = (*fairQueue)(nil)

func newFairQueue() *fairQueue {
	return &fairQueue{waiting: map[string][]types.NamespacedName{}, syncing: map[string]int{}}
}

func (q *fairQueue) setWorkers(workers int) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.workers = workers
}

// mayStart gives a namespace at most a quarter of the workers, and a second one only while half of them are idle.
// With 20 workers, it takes calls that hang in 12 namespaces to occupy them all.
func (q *fairQueue) mayStart(namespace string) bool {
	return q.syncing[namespace] == 0 || q.syncing[namespace] < q.workers/4 && q.busy < q.workers/2
}

func (q *fairQueue) Touch(types.NamespacedName) {}

// Len is zero while every queued namespace is at its limit, so that idle workers sleep. Nothing has to wake them:
// the worker that finishes a sync calls Get again.
func (q *fairQueue) Len() int {
	q.lock.Lock()
	defer q.lock.Unlock()
	if !slices.ContainsFunc(q.turns, q.mayStart) {
		return 0
	}
	return q.length
}

func (q *fairQueue) Push(config types.NamespacedName) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if len(q.waiting[config.Namespace]) == 0 {
		q.turns = append(q.turns, config.Namespace)
	}
	q.waiting[config.Namespace] = append(q.waiting[config.Namespace], config)
	q.length++
}

func (q *fairQueue) Pop() types.NamespacedName {
	q.lock.Lock()
	defer q.lock.Unlock()
	turn := slices.IndexFunc(q.turns, q.mayStart)
	namespace := q.turns[turn]
	line := q.waiting[namespace]
	if q.turns = slices.Delete(q.turns, turn, turn+1); len(line) == 1 {
		delete(q.waiting, namespace)
	} else {
		q.waiting[namespace], q.turns = line[1:], append(q.turns, namespace)
	}
	q.length--
	q.syncing[namespace]++
	q.busy++
	return line[0]
}

// synced frees the worker that Pop counted as busy.
func (q *fairQueue) synced(config types.NamespacedName) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.busy--
	if q.syncing[config.Namespace]--; q.syncing[config.Namespace] == 0 {
		delete(q.syncing, config.Namespace)
	}
}
