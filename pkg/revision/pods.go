package revision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// The containers of deployer and hook pods.
const (
	DeployerContainer = "deployment"
	HookContainer     = "lifecycle"
)

// DeployerPodName is the name of the revision's deployer pod.
func (r *Revision) DeployerPodName() string { return r.Name + "-deploy" }

// Runs reports whether the pod is one of the revision's application pods.
func (r *Revision) Runs(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, r) }

// HasHelper reports whether the pod is a deployer or hook pod of this revision, by its owner's UID.
func (r *Revision) HasHelper(pod *corev1.Pod) bool {
	return pod.Labels[HelperLabel] == r.Name &&
		slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == r.UID })
}

// HelperMeta is the metadata of a deployer or hook pod.
func (r *Revision) HelperMeta(name string, strategy *appsv1.DeploymentStrategy) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Namespace:   r.Namespace,
		Labels:      labels.Merge(strategy.Labels, labels.Set{HelperLabel: r.Name}),
		Annotations: labels.Merge(strategy.Annotations, labels.Set{NameAnnotation: r.Name, ConfigAnnotation: r.ConfigName}),
		// Not as controller: the replication manager disowns the pods it controls that miss its selector.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "v1", Kind: "ReplicationController", Name: r.Name, UID: r.UID, BlockOwnerDeletion: new(true),
		}},
	}
}

// HelperOf returns the revision that a deployer or hook pod claims to work for, or "" for any other pod.
func HelperOf(pod *corev1.Pod) string {
	if name := pod.Labels[HelperLabel]; name == pod.Annotations[NameAnnotation] {
		return name
	}
	return ""
}

// RecordDeployer notes the deployer pod's name and times.
func (r *Revision) RecordDeployer(pod *corev1.Pod) {
	r.ForgetDeployer()
	r.annotate(deployerNameAnnotation, pod.Name)
	r.annotate(deployerCreatedAnnotation, pod.CreationTimestamp.UTC().String())
	if started := pod.Status.StartTime; started != nil && pod.Status.Phase != corev1.PodPending {
		r.annotate(deployerStartedAnnotation, started.UTC().String())
	}
	for _, container := range pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && container.Name == DeployerContainer {
			r.annotate(deployerCompletedAnnotation, ended.FinishedAt.UTC().String())
		}
	}
}

// ForgetDeployer removes what RecordDeployer noted.
func (r *Revision) ForgetDeployer() {
	for _, key := range []string{deployerNameAnnotation, deployerCreatedAnnotation, deployerStartedAnnotation, deployerCompletedAnnotation} {
		delete(r.Annotations, key)
	}
}

// PodEnded reports whether none of the pod's containers will run again.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PodReady reports whether the pod takes traffic and is not on its way out.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !PodEnded(pod) && PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// PodCondition returns the pod's condition of this type, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
