package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

// TriggersAnnotation gives a built-in workload image triggers, as a JSON list.
const TriggersAnnotation = "image.openshift.io/triggers"

// maxTriggers is a config's limit too.
const maxTriggers = 50

// WorkloadTrigger keeps one container at the image of a tag.
type WorkloadTrigger struct {
	From Reference
	// List is containers or initContainers. Container is a name, or empty for the one at Index.
	List, Container string
	Index           int
}

var fieldPathPattern = regexp.MustCompile(`^\.?spec\.(?:jobTemplate\.spec\.)?template\.spec\.(containers|initContainers)\[(?:(\d{1,4})|\?\(@\.name *== *["']([^"']+)["']\))\]\.image$`)

// ParseTriggers returns the annotation's triggers that are not paused. It returns the valid ones even if others cause an error.
func ParseTriggers(namespace, annotation string) (triggers []WorkloadTrigger, _ error) {
	var entries []struct {
		From      corev1.ObjectReference `json:"from"`
		FieldPath string                 `json:"fieldPath"`
		// Templates write this as text too.
		Paused json.RawMessage `json:"paused"`
	}
	if count, err := valuecount.JSON([]byte(annotation), valuecount.Count{Values: 5000, Objects: maxTriggers, LongestList: maxTriggers, TextBytes: 64 << 10}); err != nil || count.Values == 0 {
		return nil, err
	}
	if err := json.Unmarshal([]byte(annotation), &entries); err != nil {
		return nil, fmt.Errorf("it is not a JSON list of triggers: %w", err)
	}
	var errs []error
	for i, entry := range entries {
		switch match := fieldPathPattern.FindStringSubmatch(entry.FieldPath); {
		case strings.Trim(string(entry.Paused), `"`) == "true":
		case entry.From.Kind != imagev1.KindImageStreamTag:
			errs = append(errs, fmt.Errorf("[%d].from.kind must be %s", i, imagev1.KindImageStreamTag))
		case match == nil:
			errs = append(errs, fmt.Errorf(`[%d].fieldPath must have the form spec.template.spec.containers[?(@.name=="NAME")].image`, i))
		default:
			index, _ := strconv.Atoi(match[2]) // It is empty if the path names the container.
			triggers = append(triggers, WorkloadTrigger{From: Parse(cmp.Or(entry.From.Namespace, namespace), entry.From.Name), List: match[1], Container: match[3], Index: index})
		}
	}
	return triggers, errors.Join(errs...)
}

// ContainerIn returns the trigger's container and its index, or nil.
func (t WorkloadTrigger) ContainerIn(pod *corev1.PodSpec) (*corev1.Container, int) {
	containers := pod.Containers
	if t.List == "initContainers" {
		containers = pod.InitContainers
	}
	for i := range containers {
		if containers[i].Name == t.Container || t.Container == "" && i == t.Index {
			return &containers[i], i
		}
	}
	return nil, 0
}
