package podspec

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
)

// noProgram is a path that no image can have, so that a container is pulled and created, and runs nothing.
const noProgram = "/dev/null/preflight"

// Preflight builds a pod that pulls each of the template's images, and its image volumes, preferably on this node.
// It mounts none of the application's data, and passes the restricted Pod Security level.
// Without withResources it requests zero of each resource, which satisfies a quota and uses none of it.
func (b Builder) Preflight(name, node string, withResources bool) *corev1.Pod {
	config := appsv1.DeploymentConfigSpec{Template: new(ptr.Deref(b.Revision.Spec.Template.DeepCopy(), corev1.PodTemplateSpec{}))}
	template := &config.Template.Spec
	pod := &corev1.Pod{ObjectMeta: b.meta(name, steps.StagePreflight), Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(1)),
		ServiceAccountName:            template.ServiceAccountName,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		ImagePullSecrets:              template.ImagePullSecrets,
		RuntimeClassName:              template.RuntimeClassName,
		SchedulerName:                 template.SchedulerName,
		NodeName:                      template.NodeName,
		NodeSelector:                  template.NodeSelector,
		Tolerations:                   tolerationsOf(&config),
		Affinity:                      preferring(node, template.Affinity),
		SecurityContext:               nonRoot(),
	}}

	nothing := corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}}
	for _, container := range config.Containers() {
		if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == container.Image }) {
			continue
		}
		resources := corev1.ResourceRequirements{Requests: nothing, Limits: nothing}
		if withResources {
			resources = corev1.ResourceRequirements{Requests: withoutExtended(container.Resources.Requests), Limits: withoutExtended(container.Resources.Limits)}
			if b.Strategy.Resources.Size() > 0 {
				resources = b.Strategy.Resources
			}
		}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: "pull-" + strconv.Itoa(len(pod.Spec.Containers)+1), Image: container.Image, ImagePullPolicy: container.ImagePullPolicy,
			Command: []string{noProgram}, Resources: resources, SecurityContext: unprivileged(),
		})
	}
	// The kubelet reports the failed pull of an image volume only on a container that mounts it.
	for _, volume := range template.Volumes {
		if volume.Image != nil && len(pod.Spec.Containers) > 0 {
			first := &pod.Spec.Containers[0]
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
			first.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/preflight/" + volume.Name, ReadOnly: true})
		}
	}
	return pod
}

// isExtended is true for a resource such as a GPU, which has a domain other than Kubernetes' own.
func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// withoutExtended leaves out the devices that the old pods still hold.
func withoutExtended(resources corev1.ResourceList) corev1.ResourceList {
	resources = maps.Clone(resources)
	maps.DeleteFunc(resources, func(name corev1.ResourceName, _ resource.Quantity) bool { return isExtended(name) })
	return resources
}

// tolerationsOf adds to the template's tolerations those that the admission plugin ExtendedResourceToleration gives
// its pods. A preflight's pod asks for no such resource, and would get none.
func tolerationsOf(config *appsv1.DeploymentConfigSpec) []corev1.Toleration {
	requested := sets.New[corev1.ResourceName]()
	for _, container := range config.Containers() {
		requested = requested.Union(sets.KeySet(container.Resources.Requests)).Union(sets.KeySet(container.Resources.Limits))
	}
	tolerations := config.Template.Spec.Tolerations
	for _, name := range sets.List(requested) {
		if isExtended(name) {
			tolerations = append(tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return tolerations
}

// preferring adds the node as a preference only, so that a cordoned or full node does not block the preflight.
func preferring(node string, own *corev1.Affinity) *corev1.Affinity {
	nodes := ptr.Deref(ptr.Deref(own, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	if node != "" {
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}
	}
	return &corev1.Affinity{NodeAffinity: &nodes}
}
