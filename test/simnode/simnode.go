// Package simnode stands in for the scheduler and the kubelet. It sets the status of pods and runs nothing.
//
//   - An application's pod is ready as soon as its readiness gates allow, unless an image's name contains "broken": then it crashes in a loop.
//   - A pod that runs to completion succeeds at once, unless its command contains "exit 1" or its image's name "wrong",
//     which fails, or its command contains "sleep", which runs until Finish ends it.
//   - The server's own pods are left to package processnode.
package simnode

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Name is the node's name.
const Name = "simulated"

type node struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
}

// Run works until the context ends. With schedule it also takes the pods that name no node.
func Run(ctx context.Context, client kubernetes.Interface, schedule bool) error {
	_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: Name}, Spec: corev1.NodeSpec{Unschedulable: true}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	informer := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, cache.Indexers{}, func(options *metav1.ListOptions) {
		if !schedule {
			options.FieldSelector = "spec.nodeName=" + Name
		}
	})
	loop := controller.NewLoop("simnode", node{client, corelisters.NewPodLister(informer.GetIndexer())})
	add := func(object any) {
		pod := object.(*corev1.Pod)
		loop.Add(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, pod any) { add(pod) }}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	loop.Run(ctx, 16) // Four for each namespace.
	return nil
}

func (n node) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	pod, err := n.pods.Pods(key.Namespace).Get(key.Name)
	pods := n.client.CoreV1().Pods(key.Namespace)
	switch {
	case err != nil:
	case pod.Spec.ServiceAccountName == "dc-apiserver":
	case pod.DeletionTimestamp != nil:
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case len(pod.Spec.SchedulingGates) > 0:
	case pod.Spec.NodeName == "":
		err = pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: Name}}, metav1.CreateOptions{})
	case pod.Spec.NodeName == Name && pod.Status.Phase == corev1.PodPending:
		_, err = pods.UpdateStatus(ctx, started(pod), metav1.UpdateOptions{})
	case pod.Spec.NodeName == Name && len(pod.Spec.ReadinessGates) > 0 && readiness(pod) != revision.PodCondition(pod, corev1.PodReady).Status:
		pod = pod.DeepCopy()
		setCondition(pod, corev1.PodReady, readiness(pod))
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	if apierrors.IsNotFound(err) {
		return 0, nil
	}
	return 0, err
}

func started(pod *corev1.Pod) *corev1.Pod {
	container := pod.Spec.Containers[0]
	command := strings.Join(container.Command, " ")
	switch job := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways; {
	case job && strings.Contains(command, "sleep"):
		return Running(pod, false)
	case job && (strings.Contains(command, "exit 1") || strings.Contains(container.Image, "wrong")):
		return Ended(pod, 1)
	case job:
		return Ended(pod, 0)
	case strings.Contains(container.Image, "broken"):
		return Crashing(pod)
	}
	return Running(pod, true)
}

// Crashing returns a copy of the pod whose container is in CrashLoopBackOff.
func Crashing(pod *corev1.Pod) *corev1.Pod {
	return withStatus(pod, corev1.PodRunning, corev1.ContainerStatus{
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}},
	})
}

// Running returns a copy of the pod whose container runs.
func Running(pod *corev1.Pod, ready bool) *corev1.Pod {
	return withStatus(pod, corev1.PodRunning, corev1.ContainerStatus{Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}})
}

// Ended returns a copy of the pod whose container has exited with this code.
func Ended(pod *corev1.Pod, code int32) *corev1.Pod {
	phase, reason := corev1.PodSucceeded, "Completed"
	if code != 0 {
		phase, reason = corev1.PodFailed, "Error"
	}
	return withStatus(pod, phase, corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}})
}

// Finish ends a pod whose command sleeps.
func Finish(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, code int32) error {
	pod = Ended(pod, code)
	pod.ResourceVersion = ""
	_, err := client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func withStatus(pod *corev1.Pod, phase corev1.PodPhase, status corev1.ContainerStatus) *corev1.Pod {
	pod = pod.DeepCopy()
	status.Name, status.Image = pod.Spec.Containers[0].Name, pod.Spec.Containers[0].Image
	pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{status}
	containersReady := corev1.ConditionFalse
	if status.Ready {
		containersReady = corev1.ConditionTrue
	}
	setCondition(pod, corev1.ContainersReady, containersReady)
	setCondition(pod, corev1.PodReady, readiness(pod))
	return pod
}

// readiness is what a kubelet makes of the pod's containers and readiness gates.
func readiness(pod *corev1.Pod) corev1.ConditionStatus {
	for _, needed := range append([]corev1.PodReadinessGate{{ConditionType: corev1.ContainersReady}}, pod.Spec.ReadinessGates...) {
		if revision.PodCondition(pod, needed.ConditionType).Status != corev1.ConditionTrue {
			return corev1.ConditionFalse
		}
	}
	return corev1.ConditionTrue
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool { return condition.Type == kind })
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: metav1.Now()})
}
