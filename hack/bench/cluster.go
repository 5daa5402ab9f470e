package main

import (
	"context"
	"fmt"
	"os"
	goruntime "runtime"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

// bench is the cluster under test.
type bench struct {
	ctx        context.Context
	kubeconfig string
	config     *restclient.Config
	kube       kubernetes.Interface
	apps       versioned.Interface
	// address is the server's own, where its metrics are.
	address     string
	chartFile   string
	mostConfigs int
	// local is nil on the cluster of KUBECONFIG, which has real nodes.
	local    *localcluster.Server
	cleanups []func()
}

func (b *bench) connect() {
	if b.kubeconfig = os.Getenv("KUBECONFIG"); b.kubeconfig != "" {
		b.use(must(clientcmd.BuildConfigFromFlags("", b.kubeconfig)))
	} else {
		b.startLocal()
	}
	// Another process may simulate the node already.
	nodes := b.kube.CoreV1().Nodes()
	if _, err := nodes.Get(b.ctx, simnode.Name, metav1.GetOptions{}); b.local == nil && apierrors.IsNotFound(err) {
		go func() { _ = simnode.Run(b.ctx, b.kube, false) }() // Without it, the first rollout times out.
		b.cleanups = append(b.cleanups, func() { _ = nodes.Delete(context.WithoutCancel(b.ctx), simnode.Name, metav1.DeleteOptions{}) })
	}
	fmt.Printf("%d CPUs, %s/%s, Kubernetes %s\n", goruntime.NumCPU(), goruntime.GOOS, goruntime.GOARCH, must(b.kube.Discovery().ServerVersion()))
}

func (b *bench) startLocal() *localcluster.Cluster {
	cluster, server, err := localcluster.StartWithServer(b.ctx, localcluster.Options{})
	check(err)
	b.local, b.address, b.cleanups = server, fmt.Sprint("127.0.0.1:", server.Port), []func(){cluster.Stop}
	b.kubeconfig = cluster.Kubeconfig
	b.use(cluster.Config)
	b.await("the host admits revisions", func() bool { return cluster.AdmitsRevisions(b.ctx) == nil })
	return cluster
}

// use makes the clients. They send JSON for both configs and Deployments, as kubectl does.
func (b *bench) use(config *restclient.Config) {
	b.config = restclient.CopyConfig(config)
	b.config.QPS, b.config.ContentType = -1, runtime.ContentTypeJSON
	b.kube, b.apps = kubernetes.NewForConfigOrDie(b.config), versioned.NewForConfigOrDie(b.config)
}

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}

func (b *bench) await(what string, done func() bool) {
	err := wait.PollUntilContextTimeout(b.ctx, 50*time.Millisecond, 20*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		check(fmt.Errorf("waiting until %s: %w", what, err))
	}
}

func (b *bench) newNamespace() string {
	core := b.kube.CoreV1()
	name := must(core.Namespaces().Create(b.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}, metav1.CreateOptions{})).Name
	b.cleanups = append(b.cleanups, func() { _ = core.Namespaces().Delete(context.WithoutCancel(b.ctx), name, metav1.DeleteOptions{}) })
	b.await("the namespace has its service account", func() bool {
		_, err := core.ServiceAccounts(name).Get(b.ctx, "default", metav1.GetOptions{})
		return err == nil
	})
	return name
}

// remove waits until the deletion is over, so that it does not slow the next measurement.
func (b *bench) remove(namespaces ...string) {
	for _, name := range namespaces {
		check(b.kube.CoreV1().Namespaces().Delete(b.ctx, name, metav1.DeleteOptions{}))
	}
	for _, name := range namespaces {
		b.await("the namespace is gone", func() bool {
			_, err := b.kube.CoreV1().Namespaces().Get(b.ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
	}
}

// serverPods leaves out those that are terminating.
func (b *bench) serverPods() []corev1.Pod {
	pods := must(b.kube.CoreV1().Pods(metav1.NamespaceAll).List(b.ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=dc-apiserver"})).Items
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// restart replaces every replica, and returns once the controllers have nothing left to do.
func (b *bench) restart() {
	if b.local != nil {
		b.local.Signal(syscall.SIGTERM)
		check(b.local.Start())
	} else {
		old := b.serverPods()
		for _, pod := range old {
			check(b.kube.CoreV1().Pods(pod.Namespace).Delete(b.ctx, pod.Name, metav1.DeleteOptions{}))
		}
		b.await("the server has new pods", func() bool { return len(b.serverPods()) == len(old) })
	}
	b.await("the controllers are idle", func() bool {
		replicas, _ := b.scrapeReplicas() // Those that do not answer yet are left out.
		return slices.ContainsFunc(replicas, samples.leadsAndIsIdle)
	})
	b.await("every replica answers, and the API is served", func() bool {
		_, scrapeErr := b.scrapeReplicas()
		_, err := b.apps.AppsV1().DeploymentConfigs(metav1.NamespaceDefault).List(b.ctx, metav1.ListOptions{})
		return scrapeErr == nil && err == nil
	})
}
