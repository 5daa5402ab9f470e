package records

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/apitesting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

var (
	host      *localcluster.Cluster
	resources atomic.Int64
	podCodec  = func() runtime.Codec {
		scheme := runtime.NewScheme()
		metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
		utilruntime.Must(example.AddToScheme(scheme))
		utilruntime.Must(examplev1.AddToScheme(scheme))
		return apitesting.TestCodec(serializer.NewCodecFactory(scheme), examplev1.SchemeGroupVersion)
	}()
)

// TestMain starts a real kube-apiserver on which nothing else writes, since some cases count resource versions.
// It takes records in namespaces that do not exist, and answers for old versions from etcd, which the cases compact.
func TestMain(m *testing.M) {
	var err error
	host, err = localcluster.Start(context.Background(), localcluster.Options{APIServerOnly: true, HostArgs: []string{
		"--feature-gates=APIServerIdentity=false,ListFromCacheSnapshot=false", "--disable-admission-plugins=NamespaceLifecycle",
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newConfig gives each test a resource of its own, so the records of the others are there to be passed over.
func newConfig(t *testing.T) Config {
	definition, err := Ensure(t.Context(), host.Config, "system")
	must(t, err)
	return Config{
		Definition: definition, Resource: schema.GroupResource{Resource: fmt.Sprint("pods", resources.Add(1))}, KeyPrefix: "/pods",
		Codec: podCodec, New: func() runtime.Object { return &example.Pod{} },
	}
}

// openCached opens the store as the server does.
func openCached(t *testing.T, config Config) storage.Interface {
	backend := &storagebackend.ConfigForResource{GroupResource: config.Resource}
	backend.EventsHistoryWindow = cacher.DefaultEventFreshDuration
	keyOf := func(object runtime.Object) (string, error) { return storage.NamespaceKeyFunc("/pods/", object) }
	store, destroy, err := WithCacher(config)(backend, "/pods", keyOf, config.New, func() runtime.Object { return &example.PodList{} }, podAttributes, nil, nil)
	must(t, err)
	t.Cleanup(destroy)
	eventually(t, func() bool { return store.ReadinessCheck() == nil })
	return store
}

func podAttributes(object runtime.Object) (labels.Set, fields.Set, error) {
	pod := object.(*example.Pod)
	return pod.Labels, fields.Set{"metadata.namespace": pod.Namespace, "metadata.name": pod.Name, "spec.nodeName": pod.Spec.NodeName}, nil
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }))
}

func compactHost(ctx context.Context, t *testing.T, resourceVersion string) {
	revision, err := strconv.ParseInt(resourceVersion, 10, 64)
	must(t, err)
	etcd, err := clientv3.NewFromURL(host.Etcd)
	must(t, err)
	defer etcd.Close()
	_, err = etcd.Compact(ctx, revision, clientv3.WithCompactPhysical())
	must(t, err)
}

// writeElsewhere raises the host's resource version by one, with no event for any record.
func writeElsewhere(ctx context.Context, t *testing.T) int64 {
	etcd, err := clientv3.NewFromURL(host.Etcd)
	must(t, err)
	defer etcd.Close()
	written, err := etcd.Put(ctx, "/elsewhere", "")
	must(t, err)
	return written.Header.Revision
}
