package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	kubeappsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

// workload is the shape of a fleet.
type workload struct {
	name            string
	count, replicas int
	real            bool
	runs            int
}

// fleet is some configs, or some Deployments of the same template, in a namespace of their own.
type fleet struct {
	*bench
	namespace string
	resource  *schema.GroupVersionResource
	client    restclient.Interface
	template  *appsv1.DeploymentConfig
	count     int
	version   int64
	// setting is what every change of the template also sets.
	setting setting
	// realSize gives new objects a template of real size.
	realSize bool
	// attend, if set, plays the user during a rollout, for example by approving steps.
	attend func()

	lock sync.Mutex
	// reached holds the version that each object has rolled out, and lastAt when one of them last did so.
	reached map[string]int64
	lastAt  time.Time
	pods    cache.Store
	stop    context.CancelFunc
}

var (
	configResource     = appsv1.SchemeGroupVersion.WithResource("deploymentconfigs")
	deploymentResource = kubeappsv1.SchemeGroupVersion.WithResource("deployments")
)

// newFleet returns once the workload is rolled out.
func (b *bench) newFleet(resource *schema.GroupVersionResource, w workload) *fleet {
	f := &fleet{bench: b, namespace: b.newNamespace(), resource: resource, client: b.apps.AppsV1().RESTClient(), version: 1, reached: map[string]int64{}}
	f.template = fixture.Config("web", fixture.Replicas(int32(w.replicas)), func(c *appsv1.DeploymentConfig) {
		pod := &c.Spec.Template.Spec
		pod.Containers[0].Image = cmp.Or(os.Getenv("E2E_IMAGE"), "busybox:1.37")
		pod.Containers[0].Command = []string{"sh", "-c", "trap exit TERM; sleep 100000 & wait"}
		if !w.real {
			pod.NodeName = simnode.Name
		}
	})
	var kind runtime.Object = &appsv1.DeploymentConfig{}
	if resource == &deploymentResource {
		f.client, kind = b.kube.AppsV1().RESTClient(), &kubeappsv1.Deployment{}
	}
	ctx, stop := context.WithCancel(b.ctx)
	_, objects := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(f.client, resource.Resource, f.namespace, fields.Everything()), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: f.see, UpdateFunc: func(_, object any) { f.see(object) }},
	})
	pods := coreinformers.NewPodInformer(b.kube, f.namespace, 0, nil)
	go objects.RunWithContext(ctx)
	go pods.RunWithContext(ctx)
	f.pods, f.stop = pods.GetStore(), stop
	f.grow(w.count)
	return f
}

func (f *fleet) see(object any) {
	var version int64
	switch object := object.(type) {
	case *appsv1.DeploymentConfig:
		if harness.Settled(object, object.Status.LatestVersion) {
			version = object.Status.LatestVersion
		}
	case *kubeappsv1.Deployment:
		if status, want := object.Status, *object.Spec.Replicas; status.ObservedGeneration == object.Generation &&
			status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want {
			version, _ = strconv.ParseInt(object.Annotations["deployment.kubernetes.io/revision"], 10, 64)
		}
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	if name := object.(metav1.Object).GetName(); version > f.reached[name] {
		f.reached[name], f.lastAt = version, time.Now()
	}
}

func nameOf(i int) string { return "web" + strconv.Itoa(i) }

func (f *fleet) request(verb string) *restclient.Request {
	return f.client.Verb(verb).Namespace(f.namespace).Resource(f.resource.Resource)
}

func (f *fleet) create(i int) error {
	config := fixture.With(f.template, func(c *appsv1.DeploymentConfig) {
		c.Name, c.Spec.Selector, c.Spec.Template.Labels = nameOf(i), nil, map[string]string{"app": nameOf(i)}
		if f.realSize {
			realSize(c)
			applied(c)
		}
	})
	var object runtime.Object = config
	if f.resource == &deploymentResource {
		object = &kubeappsv1.Deployment{ObjectMeta: config.ObjectMeta, Spec: kubeappsv1.DeploymentSpec{
			Replicas: &config.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: config.Spec.Selector}, Template: *config.Spec.Template,
		}}
	}
	return f.request("POST").Body(object).Do(f.ctx).Error()
}

func (f *fleet) patch(i int, patch string, subresource ...string) error {
	return f.request("PATCH").Name(nameOf(i)).SubResource(subresource...).
		SetHeader("Content-Type", string(types.StrategicMergePatchType)).Body([]byte(patch)).Do(f.ctx).Error()
}

// setting is a part of a patch: some fields of the metadata, or some of the spec with a comma after them.
type setting struct{ metadata, spec string }

func (f *fleet) changeTemplate(i int, version int64) error {
	const template = `"template":{"spec":{"containers":[{"name":"app","env":[{"name":"VERSION","value":"%d"}]}]}}`
	return f.patch(i, fmt.Sprintf(`{"metadata":{%s},"spec":{%s`+template+`}}`, f.setting.metadata, f.setting.spec, version))
}

func (f *fleet) grow(count int) {
	first := f.count
	inParallel(count-first, func(i int) error { return f.create(first + i) })
	f.count = count
	f.awaitVersion(first, count, 1)
}

func (f *fleet) awaitVersion(from, to int, version int64) {
	f.await("the rollouts end", func() bool {
		f.lock.Lock()
		defer f.lock.Unlock()
		for from < to && f.reached[nameOf(from)] >= version {
			from++
		}
		return from == to
	})
}

// roll changes the first count templates, and returns the time until all are rolled out.
func (f *fleet) roll(count int) time.Duration {
	f.version++
	start := time.Now()
	inParallel(count, func(i int) error { return f.changeTemplate(i, f.version) })
	if f.attend != nil {
		f.attend()
	}
	f.awaitVersion(0, count, f.version)
	f.await("the old pods are gone", func() bool {
		return !slices.ContainsFunc(f.pods.List(), func(pod any) bool { return pod.(*corev1.Pod).DeletionTimestamp != nil })
	})
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.lastAt.Sub(start)
}

// typical is the median of some rollouts of the first count objects.
func (f *fleet) typical(runs, count int) time.Duration {
	var times []time.Duration
	for range runs {
		desynchronize()
		times = append(times, f.roll(count))
	}
	return median(times)
}

// desynchronize keeps runs from falling into step with the kubelet, which notices containers once a second.
func desynchronize() { time.Sleep(time.Second/2 + rand.N(time.Second)) }

func (b *bench) disband(fleets ...*fleet) {
	var namespaces []string
	for _, f := range fleets {
		f.stop()
		namespaces = append(namespaces, f.namespace)
	}
	b.remove(namespaces...)
}
