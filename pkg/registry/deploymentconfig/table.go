package deploymentconfig

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// table is what `kubectl get` prints.
var table = base.Table[*apps.DeploymentConfig]{Columns: columns, Cells: cellsOf}

var columns = []metav1.TableColumnDefinition{
	{Name: "Name", Type: "string", Format: "name", Description: "The config's name."},
	{Name: "Revision", Type: "string", Description: "The number of the latest revision."},
	{Name: "Desired", Type: "string", Description: "The number of pods asked for."},
	{Name: "Current", Type: "string", Description: "The number of pods of the latest revision."},
	{Name: "Triggered By", Type: "string", Description: "The triggers that start a rollout unasked."},
	{Name: "Containers", Type: "string", Priority: 1, Description: "The names of the template's containers."},
	{Name: "Images", Type: "string", Priority: 1, Description: "The images of the template's containers."},
	{Name: "Selector", Type: "string", Priority: 1, Description: "The labels of the config's pods."},
	{Name: "Ready", Type: "string", Priority: 1, Description: "The ready pods of all revisions, and the number asked for."},
	{Name: "Status", Type: "string", Priority: 1, Description: "The config's conditions in one word."},
}

func cellsOf(stored *apps.DeploymentConfig) []string {
	config := asV1(stored)
	desired := fmt.Sprint(config.Spec.Replicas)
	if config.Spec.Test {
		desired += " (during test)"
	}
	var containers, images []string
	// The bookmarks of a watch are empty configs.
	for _, container := range ptr.Deref(config.Spec.Template, corev1.PodTemplateSpec{}).Spec.Containers {
		containers, images = append(containers, container.Name), append(images, container.Image)
	}
	word, _ := health.Of(config)
	return []string{
		fmt.Sprint(config.Status.LatestVersion), desired, fmt.Sprint(config.Status.UpdatedReplicas), triggeredBy(config),
		strings.Join(containers, ","), strings.Join(images, ","), labels.FormatLabels(config.Spec.Selector), health.Ready(config), string(word),
	}
}

func triggeredBy(config *appsv1.DeploymentConfig) string {
	triggers := sets.New[string]()
	if config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
		triggers.Insert("config")
	}
	for _, params := range config.Spec.ImageTriggers() {
		if params.Automatic {
			triggers.Insert("image(" + params.From.Name + ")")
		}
	}
	return strings.Join(sets.List(triggers), ",")
}
