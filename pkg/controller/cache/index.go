package cache

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// configFinder finds the config that an object belongs to. The name is empty if there is none.
type configFinder[T any] func(T) types.NamespacedName

func configOfRevision(namespace, name string) types.NamespacedName {
	config, _, _ := revision.ParseName(name)
	return types.NamespacedName{Namespace: namespace, Name: config}
}

func configOfRC(rc *corev1.ReplicationController) types.NamespacedName {
	return configOfRevision(rc.Namespace, rc.Name)
}

func configOfPod(pod *corev1.Pod) types.NamespacedName {
	if parent := metav1.GetControllerOfNoCopy(pod); parent != nil && parent.Kind == "ReplicationController" {
		return configOfRevision(pod.Namespace, parent.Name)
	}
	return types.NamespacedName{}
}

func configOfHelper(pod *corev1.Pod) types.NamespacedName {
	return configOfRevision(pod.Namespace, pod.Labels[revision.HelperLabel])
}

func configIndex[T any](configOf configFinder[T]) toolscache.Indexers {
	return toolscache.Indexers{byConfig: func(object any) ([]string, error) {
		if key := configOf(outlineOf[T](object)); key.Name != "" {
			return []string{key.String()}, nil
		}
		return nil, nil
	}}
}

func namespaceIndex() toolscache.Indexers {
	return toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
}

func warningIndex() toolscache.Indexers {
	return toolscache.Indexers{byPod: func(object any) ([]string, error) {
		return []string{string(object.(*corev1.Event).InvolvedObject.UID)}, nil
	}}
}

func (c *Cache) configOfWarning(event *corev1.Event) types.NamespacedName {
	key := event.InvolvedObject.Namespace + "/" + event.InvolvedObject.Name
	if pod, found, _ := c.Pods.GetByKey(key); found {
		return configOfPod(pod.(*corev1.Pod))
	}
	if pod, found, _ := c.Helpers.GetByKey(key); found {
		return configOfHelper(pod.(*corev1.Pod))
	}
	return types.NamespacedName{}
}
