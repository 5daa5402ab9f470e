package revision

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// MaxEncodedConfigBytes is what the host's limit of 256 KiB for all annotations of an object
// leaves for the encoded config, beside the rollout's state and the small annotations.
const MaxEncodedConfigBytes = 224 << 10

// maxChangeCauseBytes bounds the copy of an annotation that is also inside the encoded config.
const maxChangeCauseBytes = 2 << 10

// For makes the revision that the config's latestVersion calls for, with no pods yet.
func For(config *appsv1.DeploymentConfig, defaultExecutor extension.Executor) (*Revision, error) {
	encoded, err := Encode(config)
	if err != nil {
		return nil, err
	}
	number := config.Status.LatestVersion
	name := Name(config.Name, number)
	selector := labels.Set{PodConfigLabel: config.Name, PodRevisionLabel: name}
	identity := labels.Set{ConfigAnnotation: config.Name, NumberAnnotation: strconv.FormatInt(number, 10)}

	template := config.Spec.Template.DeepCopy()
	template.Labels = labels.Merge(template.Labels, selector)
	template.Annotations = labels.Merge(template.Annotations, identity)
	template.Annotations[NameAnnotation] = name

	r := &Revision{ConfigName: config.Name, Number: number, ReplicationController: &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       config.Namespace,
			Labels:          labels.Merge(config.Labels, labels.Set{ConfigLabel: config.Name}),
			Annotations:     identity,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(config, appsv1.ConfigKind)},
		},
		Spec: corev1.ReplicationControllerSpec{
			MinReadySeconds: config.Spec.MinReadySeconds,
			Selector:        labels.Merge(config.Spec.Selector, selector),
			Template:        template,
		},
	}}
	r.SetSize(0)
	r.SetDesired(int(config.Spec.Replicas))
	r.SetPhase(New)
	r.annotate(EncodedConfigAnnotation, encoded)
	r.SetExecutor(executorFor(config, defaultExecutor))
	if cause := causeOf(config); cause != "" {
		r.SetReason(cause)
	}
	for _, key := range []string{ChangeCauseAnnotation, IgnoreAnnotation} {
		if value, set := config.Annotations[key]; set {
			r.annotate(key, clip(value, maxChangeCauseBytes))
		}
	}
	return r, nil
}

func executorFor(config *appsv1.DeploymentConfig, fallback extension.Executor) extension.Executor {
	if config.Spec.Strategy.CustomParams != nil {
		return extension.Pod
	}
	return cmp.Or(extension.Executor(config.Annotations[extension.ExecutorAnnotation]), fallback)
}

// Encode returns the config as a revision keeps it: JSON, without managed fields, the last applied configuration, the history and most of the status.
func Encode(config *appsv1.DeploymentConfig) (string, error) {
	kept := *config
	kept.SetGroupVersionKind(appsv1.ConfigKind)
	kept.ResourceVersion, kept.ManagedFields = "", nil
	kept.Annotations = maps.Clone(config.Annotations)
	delete(kept.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(kept.Annotations, extension.HistoryAnnotation)
	kept.Status = appsv1.DeploymentConfigStatus{LatestVersion: config.Status.LatestVersion, Details: config.Status.Details}

	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(&kept)
	return strings.TrimSpace(encoded.String()), err
}

// SetConfig replaces the config that the revision keeps. Call it only before the revision is created.
func (r *Revision) SetConfig(config *appsv1.DeploymentConfig) error {
	encoded, err := Encode(config)
	r.annotate(EncodedConfigAnnotation, encoded)
	return err
}

// Config returns the config as it was when the revision was made. It gets today's defaults, so that
// a default added by a later release is no change to its template.
func (r *Revision) Config() (*appsv1.DeploymentConfig, error) {
	config, err := r.SharedConfig()
	return config.DeepCopy(), err
}

// SharedConfig is Config without the deep copy, so nothing in it may be changed.
func (r *Revision) SharedConfig() (*appsv1.DeploymentConfig, error) {
	config, text := &appsv1.DeploymentConfig{}, r.Annotations[EncodedConfigAnnotation]
	if known, found := decodedConfigs.get(text); found {
		return known, nil
	}
	if err := decode(text, configLimit, config); err != nil {
		return nil, r.damaged(EncodedConfigAnnotation, err)
	}
	if config.Spec.Template == nil || len(config.Spec.Template.Spec.Containers) == 0 {
		return nil, r.damaged(EncodedConfigAnnotation, errors.New("it has no pod template with a container"))
	}
	appsv1.SetObjectDefaults_DeploymentConfig(config)
	decodedConfigs.add(text, config)
	return config, nil
}

// ConfigDigest changes if the revision's encoded config is edited.
func (r *Revision) ConfigDigest() string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(r.Annotations[EncodedConfigAnnotation])))
}

// Cause is why the rollout started, or empty if that is not known.
func (r *Revision) Cause() string {
	config, err := r.SharedConfig()
	if err != nil {
		return ""
	}
	return causeOf(config)
}

func causeOf(config *appsv1.DeploymentConfig) string {
	return OneLine(ptr.Deref(config.Status.Details, appsv1.DeploymentDetails{}).Message)
}

// SameTemplate reports whether two configs ask for the same pods.
func SameTemplate(a, b *appsv1.DeploymentConfig) bool {
	// Equal encodings settle the usual case at a fraction of the cost.
	if a.Spec.Template != nil && b.Spec.Template != nil {
		first, firstErr := a.Spec.Template.Marshal()
		second, secondErr := b.Spec.Template.Marshal()
		if firstErr == nil && secondErr == nil && bytes.Equal(first, second) {
			return true
		}
	}
	return equality.Semantic.DeepEqual(a.Spec.Template, b.Spec.Template)
}

// Because returns the details of a rollout with a single cause.
func Because(trigger appsv1.DeploymentTriggerType, message string) *appsv1.DeploymentDetails {
	return &appsv1.DeploymentDetails{Message: message, Causes: []appsv1.DeploymentCause{{Type: trigger}}}
}

// HasCopies reports whether the revision's template names copies in place of its config's ConfigMaps or Secrets.
func (r *Revision) HasCopies() bool { return r.Annotations[extension.CopiesAnnotation] != "" }

// Copies maps the ConfigMaps and Secrets of the revision's config to the names of its copies.
func (r *Revision) Copies() map[references.Object]string {
	config, err := r.SharedConfig()
	if err != nil || !r.HasCopies() || r.Spec.Template == nil {
		return map[references.Object]string{}
	}
	return references.Renames(config.Spec.Template, r.Spec.Template)
}

// UserTemplate returns the revision's own pod template, without the labels, annotations, readiness gate and names of copies that the server has put in.
func (r *Revision) UserTemplate() corev1.PodTemplateSpec {
	template := ptr.Deref(r.Spec.Template.DeepCopy(), corev1.PodTemplateSpec{})
	sources := map[references.Object]string{}
	for source, name := range r.Copies() {
		sources[references.Object{Kind: source.Kind, Name: name}] = source.Name
	}
	references.Rename(&template, sources)
	template.Spec.ReadinessGates = slices.DeleteFunc(template.Spec.ReadinessGates, isOurGate)
	for _, key := range []string{PodConfigLabel, PodRevisionLabel, EndpointLabel} {
		delete(template.Labels, key)
	}
	for _, key := range []string{ConfigAnnotation, NumberAnnotation, NameAnnotation} {
		delete(template.Annotations, key)
	}
	return template
}

// MarkCopies records that it does.
func (r *Revision) MarkCopies() { r.annotate(extension.CopiesAnnotation, "true") }
