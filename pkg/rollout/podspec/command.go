package podspec

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Hook builds the pod of an execNewPod hook. point is pre, mid or post.
func (b Builder) Hook(name, point string, action *appsv1.ExecNewPodHook, retries bool) (*corev1.Pod, error) {
	pod, err := b.command(name, hookTypePrefix+point, action)
	if err != nil {
		return nil, err
	}
	if retries {
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	}
	AddGate(pod)
	return pod, nil
}

// Check builds the pod of a check's command, with env before the check's own variables.
// An image of the check's own gets the application's variables only if the check names their container.
func (b Builder) Check(name, stage string, check checks.Pod, env []corev1.EnvVar) (*corev1.Pod, error) {
	action := check.DeepCopy()
	if template := b.Revision.Spec.Template; action.ContainerName == "" && template != nil && len(template.Spec.Containers) > 0 {
		action.ContainerName = template.Spec.Containers[0].Name
	}
	action.Env = slices.Concat(env, action.Env)
	pod, err := b.command(name, stage, action)
	if err != nil || check.Image == "" {
		return pod, err
	}
	container := &pod.Spec.Containers[0]
	container.Image, container.ImagePullPolicy, container.WorkingDir = check.Image, "", ""
	if check.ContainerName == "" {
		container.Env, container.EnvFrom = overlay(usingCopies(b.Revision, action.Env), revisionEnv(b.Revision)), nil
		renameContainerInEnv(container.Env, action.ContainerName)
	}
	return pod, nil
}

// command starts from the whole template and removes what a one-off pod must not have. Fields that a later
// Kubernetes adds thus carry over. docs/hooks.md lists what is removed.
func (b Builder) command(name, helperType string, action *appsv1.ExecNewPodHook) (*corev1.Pod, error) {
	owner := b.Revision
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

	pod := &corev1.Pod{ObjectMeta: b.meta(name, helperType), Spec: template.Template.Spec}
	sidecars := hookSidecars(pod.Spec.InitContainers, b.Sidecars, action.ContainerName)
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

// usingCopies points a hook's own variables at the revision's copies of ConfigMaps and Secrets.
func usingCopies(owner *revision.Revision, env []corev1.EnvVar) []corev1.EnvVar {
	config, err := owner.Config()
	if err != nil {
		return env
	}
	holder := (&corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: env}}}}).DeepCopy()
	references.Rename(holder, references.Renames(config.Spec.Template, owner.Spec.Template))
	return holder.Spec.Containers[0].Env
}

// hookSidecars returns the named init containers without their host ports, which the application's pods occupy.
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
