package controller

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
)

// fairQueue serves namespaces in turn, so that many rollouts in one delay none in another.
// The work queue around it does the locking and drops duplicates.
type fairQueue struct {
	turns   []string
	waiting map[string][]types.NamespacedName
	length  int
}

var _ workqueue.Queue[types.NamespacedName] = (*fairQueue)(nil)

func newFairQueue() *fairQueue { return &fairQueue{waiting: map[string][]types.NamespacedName{}} }

func (q *fairQueue) Touch(types.NamespacedName) {}

func (q *fairQueue) Len() int { return q.length }

func (q *fairQueue) Push(config types.NamespacedName) {
	if len(q.waiting[config.Namespace]) == 0 {
		q.turns = append(q.turns, config.Namespace)
	}
	q.waiting[config.Namespace] = append(q.waiting[config.Namespace], config)
	q.length++
}

func (q *fairQueue) Pop() types.NamespacedName {
	namespace := q.turns[0]
	line := q.waiting[namespace]
	q.turns = q.turns[1:]
	if len(line) == 1 {
		delete(q.waiting, namespace)
	} else {
		q.waiting[namespace], q.turns = line[1:], append(q.turns, namespace)
	}
	q.length--
	return line[0]
}
