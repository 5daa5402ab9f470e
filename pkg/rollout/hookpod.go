package rollout

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// The environment by which deployer and hook pods know their revision.
const (
	NameVariable      = "OPENSHIFT_DEPLOYMENT_NAME"
	NamespaceVariable = "OPENSHIFT_DEPLOYMENT_NAMESPACE"
)

const (
	helperGraceSeconds int64 = 10
	hookTypePrefix           = "hook-"
)

func hookPod(owner *revision.Revision, strategy *appsv1.DeploymentStrategy, stage execStage, state revision.State) (*corev1.Pod, error) {
	pod, err := commandPod(owner, stage.action, state.HookSidecars)
	if err != nil {
		return nil, err
	}
	pod.ObjectMeta = owner.HelperMeta(state.Hook.Pod, strategy)
	pod.Labels[revision.HelperTypeLabel] = hookTypePrefix + stage.point
	if stage.retries() {
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	}
	return pod, nil
}

// commandPod is the pod of a hook or a check, without metadata. It starts from the whole template and takes things away, so that whatever a pod needs in order
// to run, today or in a later Kubernetes, carries over. docs/hooks.md lists what goes.
func commandPod(owner *revision.Revision, action *appsv1.ExecNewPodHook, sidecarNames []string) (*corev1.Pod, error) {
	template := appsv1.DeploymentConfigSpec{Template: owner.Spec.Template.DeepCopy()}
	container := template.Container(action.ContainerName).DeepCopy()
	if container == nil {
		return nil, fmt.Errorf("the template has no container %q", action.ContainerName)
	}
	unlisted := func(volume string) bool { return !slices.Contains(action.Volumes, volume) }

	container.Name, container.Command, container.Args = revision.HookContainer, action.Command, nil
	container.LivenessProbe, container.ReadinessProbe, container.StartupProbe = nil, nil, nil
	container.Ports, container.Lifecycle = nil, nil
	container.RestartPolicy, container.RestartPolicyRules, container.ResizePolicy = nil, nil, nil
	container.Env = overlay(container.Env, usingCopies(owner, action.Env), revisionEnv(owner))
	renameContainerInEnv(container.Env, action.ContainerName)
	container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return unlisted(m.Name) })
	container.VolumeDevices = slices.DeleteFunc(container.VolumeDevices, func(d corev1.VolumeDevice) bool { return unlisted(d.Name) })

	pod := &corev1.Pod{Spec: template.Template.Spec}
	sidecars := hookSidecars(pod.Spec.InitContainers, sidecarNames, action.ContainerName)
	pod.Spec.Containers, pod.Spec.InitContainers = []corev1.Container{*container}, sidecars
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return unlisted(v.Name) && !usesVolume(sidecars, v.Name) })
	for _, volume := range pod.Spec.Volumes {
		renameContainerIn(volume, action.ContainerName)
	}
	pod.Spec.TopologySpreadConstraints, pod.Spec.ReadinessGates = nil, nil
	if affinity := pod.Spec.Affinity; affinity != nil {
		affinity.PodAffinity, affinity.PodAntiAffinity = nil, nil
	}
	pod.Spec.TerminationGracePeriodSeconds = new(helperGraceSeconds)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	return pod, nil
}

// usingCopies has a hook's own variables read the revision's copy of a ConfigMap or Secret, where it has one.
func usingCopies(owner *revision.Revision, env []corev1.EnvVar) []corev1.EnvVar {
	config, err := owner.Config()
	if err != nil {
		return env
	}
	holder := (&corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: env}}}}).DeepCopy()
	references.Rename(holder, references.Renames(config.Spec.Template, owner.Spec.Template))
	return holder.Spec.Containers[0].Env
}

// hookSidecars keeps the named init containers whole, but for host ports, which the application's pods hold.
func hookSidecars(initContainers []corev1.Container, names []string, hookContainer string) []corev1.Container {
	var sidecars []corev1.Container
	for _, sidecar := range initContainers {
		if !slices.Contains(names, sidecar.Name) {
			continue
		}
		for i := range sidecar.Ports {
			sidecar.Ports[i].HostPort = 0
		}
		renameContainerInEnv(sidecar.Env, hookContainer)
		sidecars = append(sidecars, sidecar)
	}
	return sidecars
}

func usesVolume(containers []corev1.Container, volume string) bool {
	return slices.ContainsFunc(containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume }) ||
			slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == volume })
	})
}

func renameContainerInEnv(env []corev1.EnvVar, container string) {
	for _, variable := range env {
		if from := variable.ValueFrom; from != nil && from.ResourceFieldRef != nil && from.ResourceFieldRef.ContainerName == container {
			from.ResourceFieldRef.ContainerName = revision.HookContainer
		}
	}
}

// renameContainerIn keeps the downward API's files pointing at the container under its name in the hook pod.
func renameContainerIn(volume corev1.Volume, container string) {
	var files []corev1.DownwardAPIVolumeFile
	if volume.DownwardAPI != nil {
		files = volume.DownwardAPI.Items
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if source.DownwardAPI != nil {
			files = append(files, source.DownwardAPI.Items...)
		}
	}
	for _, file := range files {
		if ref := file.ResourceFieldRef; ref != nil && ref.ContainerName == container {
			ref.ContainerName = revision.HookContainer
		}
	}
}

func revisionEnv(owner *revision.Revision) []corev1.EnvVar {
	return []corev1.EnvVar{{Name: NameVariable, Value: owner.Name}, {Name: NamespaceVariable, Value: owner.Namespace}}
}

// overlay lays later variables over earlier ones. Each keeps its place, since $(NAME) sees only those before
// it; but one that itself refers to others is set again at the end, where it sees them all.
func overlay(base []corev1.EnvVar, layers ...[]corev1.EnvVar) []corev1.EnvVar {
	env := slices.Clone(base)
	for _, variable := range slices.Concat(layers...) {
		replaced := false
		for i := range env {
			if env[i].Name == variable.Name && !strings.Contains(variable.Value, "$(") {
				env[i], replaced = *variable.DeepCopy(), true
			}
		}
		if !replaced {
			env = append(env, *variable.DeepCopy())
		}
	}
	return env
}
