package handover

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStoreOf(t *testing.T) {
	for args, want := range map[string]StoreKind{
		"--namespace=dc-system":                                 Embedded,
		"--storage-type=cluster":                                Cluster,
		"--storage-type cluster":                                Cluster,
		"--storage-type=cluster --storage-type=embedded":        Embedded,
		"--etcd-servers=https://a:2379 --storage-type=embedded": OutsideEtcd,
	} {
		if got := storeOf(&corev1.PodSpec{Containers: []corev1.Container{{Args: strings.Fields(args)}}}); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
