package controller

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestNamespacesTakeTurns(t *testing.T) {
	queue := newFairQueue()
	for _, key := range []string{"busy/1", "busy/2", "busy/3", "quiet/1", "third/1", "quiet/2"} {
		namespace, name, _ := strings.Cut(key, "/")
		queue.Push(types.NamespacedName{Namespace: namespace, Name: name})
	}
	var got []string
	for queue.Len() > 0 {
		config := queue.Pop()
		queue.synced(config)
		got = append(got, config.String())
	}
	if want := []string{"busy/1", "quiet/1", "third/1", "busy/2", "quiet/2", "busy/3"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(queue.waiting)+len(queue.syncing) > 0 {
		t.Error("a namespace at rest is remembered")
	}
}
