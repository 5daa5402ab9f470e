package traffic

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// watchNodes keeps of each node only whether its readiness is unknown.
func watchNodes(ctx context.Context, host kubernetes.Interface) corelisters.NodeLister {
	informer := coreinformers.NewNodeInformer(host, 0, nil)
	utilruntime.Must(informer.SetTransform(func(object any) (any, error) { // Only an informer that has started refuses.
		full := object.(*corev1.Node)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: full.Name, ResourceVersion: full.ResourceVersion}}
		if at := slices.IndexFunc(full.Status.Conditions, isUnknownReadiness); at >= 0 {
			node.Status.Conditions = []corev1.NodeCondition{full.Status.Conditions[at]}
		}
		return node, nil
	}))
	go informer.RunWithContext(ctx)
	return corelisters.NewNodeLister(informer.GetIndexer())
}

func isUnknownReadiness(condition corev1.NodeCondition) bool {
	return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
}
