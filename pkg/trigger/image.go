package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func containersOf(spec *appsv1.DeploymentConfigSpec, params *appsv1.DeploymentTriggerImageChangeParams) []*corev1.Container {
	return slices.DeleteFunc(spec.Containers(), func(c *corev1.Container) bool { return !slices.Contains(params.ContainerNames, c.Name) })
}

// Unresolved returns an error if a rollout has to wait for an image trigger. A manual trigger blocks only the first rollout,
// because its containers have usable images after that.
func Unresolved(config *appsv1.DeploymentConfig) error {
	for _, params := range config.Spec.ImageTriggers() {
		switch {
		case params.LastTriggeredImage != "":
		case params.Automatic:
			return fmt.Errorf("the image trigger on %s is not resolved yet", params.From.Name)
		case config.Status.LatestVersion == 0:
			return fmt.Errorf("the image trigger on %s is manual, and is resolved by 'kubectl dc latest' or 'oc rollout latest'", params.From.Name)
		}
	}
	return MissingImage(config)
}

// MissingImage names a container without an image, or returns nil. Such a template is never rolled out.
func MissingImage(config *appsv1.DeploymentConfig) error {
	for _, container := range config.Spec.Containers() {
		if appsv1.BlankImage(container.Image) {
			return fmt.Errorf("container %s has no image", container.Name)
		}
	}
	return nil
}

// Awaited reports whether an automatic trigger has yet to find its first image.
func Awaited(spec *appsv1.DeploymentConfigSpec) bool {
	return slices.ContainsFunc(spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool {
		return params.Automatic && params.LastTriggeredImage == ""
	})
}

// SetImage gives the trigger, and the containers that it names, the image that its tag points to.
func SetImage(config *appsv1.DeploymentConfig, params *appsv1.DeploymentTriggerImageChangeParams, image string) {
	params.LastTriggeredImage = image
	placeholders := placeholdersOf(config)
	for _, container := range containersOf(&config.Spec, params) {
		// Remember the placeholder for KeepImages. An automatic trigger needs none, because it overrules every other image.
		if !params.Automatic && !appsv1.BlankImage(container.Image) && !strings.Contains(container.Image, "@") {
			placeholders = append(slices.DeleteFunc(placeholders, func(entry string) bool { return strings.HasPrefix(entry, container.Name+"=") }), placeholder(container))
		}
		container.Image = image
	}
	annotate(config, extension.PlaceholdersAnnotation, strings.Join(placeholders, " "))
}

func placeholdersOf(config *appsv1.DeploymentConfig) []string {
	return strings.Fields(config.Annotations[extension.PlaceholdersAnnotation])
}

func placeholder(container *corev1.Container) string { return container.Name + "=" + container.Image }

// KeepImages copies the images that triggers have resolved into a user's update, so that a manifest with a placeholder
// can be applied again. It returns a warning for each image that it overrules.
func KeepImages(config, old *appsv1.DeploymentConfig) (warnings []string) {
	annotate(config, extension.PlaceholdersAnnotation, old.Annotations[extension.PlaceholdersAnnotation])
	// An undo keeps its images, even one that was later recorded as a placeholder.
	undone := config.Status.LatestVersion == old.Status.LatestVersion+1
	kept := map[string]string{}
	for _, params := range config.Spec.ImageTriggers() {
		params.LastTriggeredImage = ""
		same := func(before *appsv1.DeploymentTriggerImageChangeParams) bool {
			return before.From == params.From && before.LastTriggeredImage != ""
		}
		before := slices.DeleteFunc(old.Spec.ImageTriggers(), func(p *appsv1.DeploymentTriggerImageChangeParams) bool { return !same(p) })
		if len(before) == 0 {
			continue
		}
		params.LastTriggeredImage = before[0].LastTriggeredImage
		if !params.Automatic {
			continue
		}
		for _, container := range containersOf(&config.Spec, params) {
			kept[container.Name] = params.LastTriggeredImage
		}
	}
	for _, container := range config.Spec.Containers() {
		image, owned := kept[container.Name]
		if before := old.Spec.Container(container.Name); before != nil && old.Spec.Triggered(container.Name) && !appsv1.BlankImage(before.Image) {
			image = before.Image
		}
		switch {
		case image == "" || image == container.Image:
		case appsv1.BlankImage(container.Image):
			container.Image = image
		case owned:
			warnings = append(warnings, fmt.Sprintf(
				"container %q keeps the image %s, not %q, because an automatic image trigger owns it; make that trigger manual to choose the image yourself",
				container.Name, image, container.Image))
			container.Image = image
		case !undone && config.Spec.Triggered(container.Name) && slices.Contains(placeholdersOf(old), placeholder(container)):
			container.Image = image
		}
	}
	return warnings
}

// Suspend makes the automatic image triggers manual, since they would bring an unwanted image straight back.
func Suspend(config *appsv1.DeploymentConfig) {
	tags := Suspended(config)
	for _, params := range config.Spec.ImageTriggers() {
		if params.Automatic {
			params.Automatic, tags = false, append(tags, params.From.Name)
		}
	}
	recordSuspended(config, tags)
}

// SuspendedTriggers returns the triggers that are still manual because of Suspend.
func SuspendedTriggers(config *appsv1.DeploymentConfig) []*appsv1.DeploymentTriggerImageChangeParams {
	tags := strings.Fields(config.Annotations[extension.SuspendedAnnotation])
	return slices.DeleteFunc(config.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool {
		return params.Automatic || !slices.Contains(tags, params.From.Name)
	})
}

// Suspended lists their tags.
func Suspended(config *appsv1.DeploymentConfig) (tags []string) {
	for _, params := range SuspendedTriggers(config) {
		tags = append(tags, params.From.Name)
	}
	return tags
}

// HoldsBack reports whether an image of a suspended trigger's tag is new: neither the one that was undone, nor the one that runs.
func HoldsBack(config *appsv1.DeploymentConfig, params *appsv1.DeploymentTriggerImageChangeParams, image string) bool {
	return image != "" && image != params.LastTriggeredImage &&
		slices.ContainsFunc(containersOf(&config.Spec, params), func(container *corev1.Container) bool { return container.Image != image })
}

// HeldBackMessage says that these tags have a new image that does not roll out.
func HeldBackMessage(config *appsv1.DeploymentConfig, tags []string) string {
	return fmt.Sprintf("the new image of %s does not roll out, because an undo has suspended its trigger; %s", strings.Join(tags, ", "), HowToResume(config))
}

// HowToResume gives the command that turns a config's suspended triggers back on.
func HowToResume(config *appsv1.DeploymentConfig) string {
	command := fmt.Sprintf("kubectl dc set triggers %s -n %s --auto", config.Name, config.Namespace)
	// Without --from-image, the command would also turn on the triggers that the user has left off.
	if suspended := SuspendedTriggers(config); len(suspended) > 0 && (len(suspended) < len(config.Spec.ImageTriggers()) || !config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange)) {
		from := suspended[0].From
		if from.Kind != appsv1.KindDockerImage && cmp.Or(from.Namespace, config.Namespace) != config.Namespace {
			from.Name = from.Namespace + "/" + from.Name
		}
		command += " --from-image=" + from.Name
	}
	return fmt.Sprintf("resume it with '%s'", command)
}

// ForgetResumed drops the record of the triggers that are no longer suspended.
func ForgetResumed(config *appsv1.DeploymentConfig) { recordSuspended(config, Suspended(config)) }

func recordSuspended(config *appsv1.DeploymentConfig, tags []string) {
	annotate(config, extension.SuspendedAnnotation, strings.Join(tags, " "))
}

// annotate removes the annotation if the value is empty.
func annotate(config *appsv1.DeploymentConfig, key, value string) {
	if value == "" {
		delete(config.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, key, value)
	}
}
