// Package handover coordinates a change of store, so that two stores never serve at once.
// It does so through the server's own objects in the host: its Leases, its Deployment and its APIService.
package handover

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
)

// name is the name of the chart's Deployment, and of the embedded etcd's PersistentVolumeClaim.
const name = "dc-apiserver"

// Installation gives access to the server's own objects, in the namespace where it is installed.
type Installation struct {
	Host      kubernetes.Interface
	Dynamic   dynamic.Interface
	Namespace string
}

// ClusterUID identifies the cluster by the UID of kube-system.
func (i Installation) ClusterUID(ctx context.Context) (types.UID, error) {
	system, err := i.Host.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return system.UID, nil
}

// StoreKind is where a server keeps the configs.
type StoreKind string

// The kinds of store. Embedded and Cluster are the values of --storage-type.
const (
	Embedded    StoreKind = "embedded"
	Cluster     StoreKind = "cluster"
	OutsideEtcd StoreKind = "etcd"
)

var storageTypeFlag = regexp.MustCompile(`--storage-type[= ](\w+)`)

// storeOf returns the store that a server pod's flags choose.
func storeOf(pod *corev1.PodSpec) StoreKind {
	var words []string
	for _, container := range pod.Containers {
		words = slices.Concat(words, container.Command, container.Args)
	}
	line := strings.Join(words, " ")
	if strings.Contains(line, "--etcd-servers") {
		return OutsideEtcd
	}
	if given := storageTypeFlag.FindAllStringSubmatch(line, -1); len(given) > 0 {
		return StoreKind(given[len(given)-1][1])
	}
	return Embedded
}
