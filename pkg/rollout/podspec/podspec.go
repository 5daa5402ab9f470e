// Package podspec builds the helper pods of a rollout: deployer, hook, check and preflight pods.
package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// The environment variables by which helper pods know their revision.
const (
	NameVariable      = "OPENSHIFT_DEPLOYMENT_NAME"
	NamespaceVariable = "OPENSHIFT_DEPLOYMENT_NAMESPACE"
)

const (
	helperGraceSeconds int64 = 10
	nonRootUser        int64 = 65532
	hookTypePrefix           = "hook-"
)

// Builder builds the helper pods of one revision.
type Builder struct {
	Revision *revision.Revision
	// Strategy is that of the config from which the revision was created.
	Strategy *appsv1.DeploymentStrategy
	// Sidecars names the template's native sidecars that hook and check pods keep.
	Sidecars []string
}

func (b Builder) meta(name, helperType string) metav1.ObjectMeta {
	meta := b.Revision.HelperMeta(name, b.Strategy)
	meta.Labels[revision.HelperTypeLabel] = helperType
	return meta
}

// IsHook tells a hook pod from other helper pods.
func IsHook(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Labels[revision.HelperTypeLabel], hookTypePrefix)
}

func nonRoot() *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsUser: new(nonRootUser), RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

func revisionEnv(owner *revision.Revision) []corev1.EnvVar {
	return []corev1.EnvVar{{Name: NameVariable, Value: owner.Name}, {Name: NamespaceVariable, Value: owner.Namespace}}
}

// overlay replaces variables in place, because $(NAME) expands only variables that come earlier in the list.
// A variable whose value contains $( is appended instead, so that it can refer to all others.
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
