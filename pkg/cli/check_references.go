package cli

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	restclient "k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// fetch finds an object among those that will be applied with the config, or else in the cluster.
// It reports a missing object with this severity, or not at all if the severity is ok.
func (i *inspection) fetch(ctx context.Context, kind, name string, level severity, into runtime.Object) bool {
	if manifest := i.findBeside(kind, name); manifest != nil {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, into) == nil
	}
	err := i.kube.CoreV1().RESTClient().Get().Namespace(i.Namespace).Resource(strings.ToLower(kind) + "s").Name(name).Do(ctx).Into(into)
	switch {
	case err == nil || level == passed:
	case apierrors.IsNotFound(err):
		i.found("references", level, "the %s %s does not exist", kind, name)
	default:
		i.found("references", doubt, "the %s %s cannot be checked: %v", kind, name, err)
	}
	return err == nil
}

func (i *inspection) findBeside(kind, name string) *unstructured.Unstructured {
	for _, object := range i.beside {
		if manifest := object.Unstructured(); manifest.GetKind() == kind && manifest.GetName() == name && cmp.Or(manifest.GetNamespace(), i.Namespace) == i.Namespace {
			return manifest
		}
	}
	return nil
}

func (i *inspection) references(ctx context.Context) {
	// Hooks and deployers have variables of their own.
	spec := i.config.Spec.DeepCopy()
	pod := &spec.Template.Spec
	for _, hook := range spec.Strategy.Hooks() {
		pod.Containers = append(pod.Containers, corev1.Container{Env: ptr.Deref(hook.ExecNewPod, appsv1.ExecNewPodHook{}).Env})
	}
	pod.Containers = append(pod.Containers, corev1.Container{Env: ptr.Deref(spec.Strategy.CustomParams, appsv1.CustomDeploymentStrategyParams{}).Environment})

	required := references.Required(spec.Template)
	for _, source := range references.Sorted(required) {
		if !required[source] {
			continue
		}
		level := problem
		if references.DriverMayCreate(spec.Template, source) {
			level = doubt
		}
		keys, exists := i.keysOf(ctx, source, level)
		for _, key := range references.NeededKeys(spec.Template, source) {
			if exists && !keys.Has(key) {
				i.found("references", level, "the %s has no key %s", source, key)
			}
		}
	}
	for _, secret := range references.DriverSecrets(spec.Template) {
		i.fetch(ctx, "Secret", secret.Name, problem, &corev1.Secret{})
	}
	for _, claim := range references.Claims(spec.Template) {
		i.fetch(ctx, "PersistentVolumeClaim", claim, problem, &corev1.PersistentVolumeClaim{})
	}
	for _, secret := range pod.ImagePullSecrets {
		i.fetch(ctx, "Secret", secret.Name, doubt, &corev1.Secret{})
	}
	i.fetch(ctx, "ServiceAccount", image.AccountOf(pod), problem, &corev1.ServiceAccount{})
}

func (i *inspection) keysOf(ctx context.Context, source references.Object, level severity) (keys sets.Set[string], exists bool) {
	if source.Kind == references.Secret {
		secret := &corev1.Secret{}
		exists = i.fetch(ctx, "Secret", source.Name, level, secret)
		return sets.KeySet(secret.Data).Union(sets.KeySet(secret.StringData)), exists
	}
	configMap := &corev1.ConfigMap{}
	exists = i.fetch(ctx, "ConfigMap", source.Name, level, configMap)
	return sets.KeySet(configMap.Data).Union(sets.KeySet(configMap.BinaryData)), exists
}

// podSecurity asks the cluster to admit one of the config's pods, in a dry run.
func (i *inspection) podSecurity(ctx context.Context) {
	template := i.config.Spec.DryRunTemplate()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	// A missing account is reported already, and would hide the answer.
	pod.Name, pod.GenerateName, pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", i.Name+"-", "", ""
	result := i.kube.CoreV1().RESTClient().Post().Namespace(i.Namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).
		WarningHandler(restclient.NoWarnings{}).Body(pod).Do(ctx)
	// Pod Security admission answers with a plain 403, so only its text tells it from other refusals.
	if err := result.Error(); err != nil && strings.Contains(err.Error(), "violates PodSecurity") {
		i.found("pod security", problem, "%v; 'kubectl dc import --run-as' adds what the restricted level needs", err)
	} else if err != nil {
		i.found("pod security", doubt, "a dry run of its pod was refused: %v", err)
	}
}
