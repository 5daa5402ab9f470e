package traffic

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
)

// Object is a Service or a route in the config's namespace.
type Object struct {
	Kind traffic.Kind
	Name string
}

func serviceNamed(name string) Object { return Object{traffic.Service{}, name} }

// kindOf is nil for a kind that is not steered. A Cluster returns none of those.
func kindOf(object *unstructured.Unstructured) traffic.Kind {
	for _, kind := range traffic.Kinds() {
		if kind.Info().Kind == object.GetKind() {
			return kind
		}
	}
	return nil
}

func isService(object *unstructured.Unstructured) bool { return kindOf(object) == traffic.Service{} }

// Cluster is where they are. They are read and written whole, so that no field is lost that this release does not know.
type Cluster interface {
	Get(ctx context.Context, namespace string, object Object) (*unstructured.Unstructured, error)
	List(ctx context.Context, namespace string, kind traffic.Kind) ([]*unstructured.Unstructured, error)
	Create(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Update(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Delete(context.Context, *unstructured.Unstructured) error
	// ReadyEndpoints returns the pods to which a Service sends requests.
	ReadyEndpoints(ctx context.Context, namespace, service string) (sets.Set[types.UID], error)
	// RunsPods reports whether a running pod matches the selector.
	RunsPods(ctx context.Context, namespace string, selector labels.Selector) (bool, error)
	// NodeIsLost reports, from a cache, whether a node's kubelet has stopped reporting.
	NodeIsLost(name string) bool
	// Labelled lists, from a cache, the objects whose traffic.ConfigLabel names the config.
	Labelled(config types.NamespacedName) []Object
}

// HostCluster is the host.
type HostCluster struct {
	host     kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// informers hold the labelled objects. start runs one, once its resource is known to be served.
	informers map[traffic.Kind]cache.SharedIndexInformer
	start     map[traffic.Kind]func()
	// nodes starts its informer at the first call.
	nodes func() corelisters.NodeLister
}

const byConfig = "config"

// NewHostCluster calls changed for each change of a labelled object, until the context ends.
func NewHostCluster(ctx context.Context, host kubernetes.Interface, objects dynamic.Interface, names metadata.Interface, changed func(types.NamespacedName)) *HostCluster {
	c := &HostCluster{host: host, dynamic: objects, metadata: names, informers: map[traffic.Kind]cache.SharedIndexInformer{}, start: map[traffic.Kind]func(){}}
	c.nodes = sync.OnceValue(func() corelisters.NodeLister { return watchNodes(ctx, host) })
	configOf := func(object any) types.NamespacedName {
		if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = tombstone.Obj
		}
		return types.NamespacedName{Namespace: object.(metav1.Object).GetNamespace(), Name: object.(metav1.Object).GetLabels()[traffic.ConfigLabel]}
	}
	tell := func(object any) { changed(configOf(object)) }
	for _, kind := range traffic.Kinds() {
		informer := metadatainformer.NewFilteredMetadataInformer(names, kind.Info().Resource, metav1.NamespaceAll, 0,
			cache.Indexers{byConfig: func(object any) ([]string, error) { return []string{configOf(object).String()}, nil }},
			func(options *metav1.ListOptions) { options.LabelSelector = traffic.ConfigLabel }).Informer()
		utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
			full := object.(*metav1.PartialObjectMetadata)
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion, Labels: labels.Set{traffic.ConfigLabel: full.Labels[traffic.ConfigLabel]},
			}}, nil
		}))
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(before, after any) {
			tell(before)
			tell(after)
		}})
		utilruntime.Must(err) // Only an informer that has stopped refuses.
		c.informers[kind], c.start[kind] = informer, sync.OnceFunc(func() { go informer.RunWithContext(ctx) })
		go c.startIfServed(ctx, kind)
	}
	return c
}

// startIfServed starts the informer, which finds the objects that an earlier leader has steered.
// If the kind is not served or not allowed, the first successful read starts it.
func (c *HostCluster) startIfServed(ctx context.Context, kind traffic.Kind) {
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) { // It fails only when the context ends.
		_, err := c.metadata.Resource(kind.Info().Resource).List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil {
			c.start[kind]()
		}
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err), nil
	})
}

func (c *HostCluster) Get(ctx context.Context, namespace string, object Object) (*unstructured.Unstructured, error) {
	found, err := c.dynamic.Resource(object.Kind.Info().Resource).Namespace(namespace).Get(ctx, object.Name, metav1.GetOptions{})
	if err == nil {
		c.start[object.Kind]()
	}
	return found, err
}

func (c *HostCluster) List(ctx context.Context, namespace string, kind traffic.Kind) (found []*unstructured.Unstructured, _ error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.dynamic.Resource(kind.Info().Resource).Namespace(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		found = append(found, object.(*unstructured.Unstructured))
		return nil
	})
	if err == nil {
		c.start[kind]()
	}
	return found, err
}

func (c *HostCluster) RunsPods(ctx context.Context, namespace string, selector labels.Selector) (bool, error) {
	list, err := c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).List(ctx, metav1.ListOptions{
		LabelSelector: selector.String(), FieldSelector: "status.phase=" + string(corev1.PodRunning), Limit: 1,
	})
	return err == nil && len(list.Items) > 0, err
}

func (c *HostCluster) NodeIsLost(name string) bool {
	node, err := c.nodes().Get(name)
	return err == nil && slices.ContainsFunc(node.Status.Conditions, isUnknownReadiness)
}

func (c *HostCluster) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	return c.dynamic.Resource(kindOf(object).Info().Resource).Namespace(object.GetNamespace())
}

func (c *HostCluster) Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return c.clientFor(object).Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager})
}

func (c *HostCluster) Update(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return c.clientFor(object).Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
}

func (c *HostCluster) Delete(ctx context.Context, object *unstructured.Unstructured) error {
	return c.clientFor(object).Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
}

func (c *HostCluster) ReadyEndpoints(ctx context.Context, namespace, service string) (sets.Set[types.UID], error) {
	list, err := c.host.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set{discoveryv1.LabelServiceName: service}.String()})
	if err != nil {
		return nil, err
	}
	ready := sets.New[types.UID]()
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef != nil && ptr.Deref(endpoint.Conditions.Ready, true) {
				ready.Insert(endpoint.TargetRef.UID)
			}
		}
	}
	return ready, nil
}

func (c *HostCluster) Labelled(config types.NamespacedName) (found []Object) {
	for _, kind := range traffic.Kinds() {
		objects, err := c.informers[kind].GetIndexer().ByIndex(byConfig, config.String())
		utilruntime.Must(err) // Only an unknown index fails.
		for _, object := range objects {
			found = append(found, Object{kind, object.(metav1.Object).GetName()})
		}
	}
	return found
}
