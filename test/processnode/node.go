// Package processnode stands in for the kubelet, kube-proxy and a volume provisioner, for the server's own pods.
// It runs each as a process of this user, so a test can install, upgrade and remove the real chart without root.
package processnode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const (
	nodeName     = "processes"
	pollInterval = 100 * time.Millisecond
)

// Node is a cluster with such a node.
type Node struct {
	*localcluster.Cluster
	programOf func(image string) string

	lock sync.Mutex
	pods []*Pod
}

// Start starts a cluster on which the server is not installed yet. programOf returns an image's apiserver command.
func Start(ctx context.Context, programOf func(image string) string) (*Node, error) {
	n := &Node{programOf: programOf}
	proxy, err := startProxy(n.Endpoints)
	if err != nil {
		return nil, err
	}
	if n.Cluster, err = localcluster.Start(ctx, localcluster.Options{HostArgs: []string{proxy.hostFlag()}}); err != nil {
		proxy.close()
		return nil, err
	}
	n.OnStop(proxy.close)
	if _, err := n.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}, metav1.CreateOptions{}); err != nil {
		n.Stop()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var syncing sync.WaitGroup
	syncing.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := n.sync(ctx); err != nil {
				klog.V(2).InfoS("The process node tries again", "reason", err)
			}
		}, pollInterval)
	})
	n.OnStop(func() {
		stop()
		syncing.Wait()
		n.KillAll()
	})
	return n, nil
}

// Pods returns every pod that the node has had, oldest first.
func (n *Node) Pods() []*Pod {
	n.lock.Lock()
	defer n.lock.Unlock()
	return slices.Clone(n.pods)
}

// KillAll is a crash of every container. Those of a Deployment start again.
func (n *Node) KillAll() {
	for _, pod := range n.Pods() {
		pod.Signal(os.Kill)
	}
}

// Volume is the folder behind a claim.
func (n *Node) Volume(claim *corev1.PersistentVolumeClaim) string {
	return filepath.Join(n.Dir, string(claim.UID))
}

// Endpoints returns the pods to which the Service sends new connections.
func (n *Node) Endpoints() []*Pod {
	return slices.DeleteFunc(n.Pods(), func(pod *Pod) bool { return !pod.Serving() })
}

func (n *Node) sync(ctx context.Context) error {
	if err := n.provision(ctx); err != nil {
		return err
	}
	list, err := n.Client.CoreV1().Pods(localcluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	listed := map[types.UID]*corev1.Pod{}
	for i := range list.Items {
		listed[list.Items[i].UID] = &list.Items[i]
	}
	for _, pod := range n.Pods() {
		if err := pod.sync(ctx, n.Client, listed[pod.uid]); err != nil {
			return err
		}
		delete(listed, pod.uid)
	}
	for _, object := range listed {
		if err := n.admit(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) provision(ctx context.Context) error {
	claims, err := n.Client.CoreV1().PersistentVolumeClaims(localcluster.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, claim := range claims.Items {
		if _, err := os.Stat(n.Volume(&claim)); err == nil {
			continue
		}
		_, err := n.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: string(claim.UID)},
			Spec: corev1.PersistentVolumeSpec{
				AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
				ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: n.Volume(&claim)}},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if err := os.Mkdir(n.Volume(&claim), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// admit gives a pod its volume, its service account's token and a port, and binds it once its claim is bound.
func (n *Node) admit(ctx context.Context, object *corev1.Pod) error {
	core, container := n.Client.CoreV1(), object.Spec.Containers[0]
	pod := &Pod{Name: object.Name, uid: object.UID, Port: localcluster.FreePort(), DataDir: filepath.Join(n.Dir, string(object.UID))}
	for _, volume := range object.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claim, err := core.PersistentVolumeClaims(object.Namespace).Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
			if err != nil || claim.Status.Phase != corev1.ClaimBound {
				return err
			}
			pod.DataDir = n.Volume(claim)
		}
	}
	kubeconfig, err := n.ServerKubeconfig(ctx, string(object.UID))
	if err != nil {
		return err
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: object.Name, UID: object.UID}, Target: corev1.ObjectReference{Name: nodeName}}
	if err := core.Pods(object.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	pod.Process = &localcluster.Process{
		Path: n.programOf(container.Image), Log: filepath.Join(n.Dir, string(object.UID)+".log"),
		Args: append(container.Args, "--kubeconfig="+kubeconfig, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", pod.Port), "--data-dir="+pod.DataDir),
	}
	if err := pod.Start(); err != nil {
		return err
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	// Endpoints may not be loopback addresses. Nothing connects to this one.
	pod.address = fmt.Sprint("192.0.2.", len(n.pods)+1)
	n.pods = append(n.pods, pod)
	return nil
}
