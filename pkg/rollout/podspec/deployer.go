package podspec

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// PodUIDVariable holds the deployer pod's own UID. A deployer that has been replaced notices by it, and exits.
	PodUIDVariable = "DC_APISERVER_POD_UID"
	// ConnectTimeoutVariable is how long a script's call of openshift-deploy tries to reach the API server, such as 10m.
	ConnectTimeoutVariable = "DC_APISERVER_CONNECT_TIMEOUT"

	// lostNodeSeconds is how long the built-in deployer tolerates an unreachable node. Replacing it is always safe.
	lostNodeSeconds int64 = 20
)

// DeployerSettings is the operator's part of every deployer pod.
type DeployerSettings struct {
	Image      string
	PullPolicy corev1.PullPolicy
	// PullSecret names a Secret in the config's namespace.
	PullSecret string
	Env        []corev1.EnvVar
}

// Deployer builds the deployer pod. A script's calls of openshift-deploy give up connecting after connectTimeout.
func (b Builder) Deployer(settings DeployerSettings, connectTimeout time.Duration) *corev1.Pod {
	template := ptr.Deref(b.Revision.Spec.Template.DeepCopy(), corev1.PodTemplateSpec{}).Spec
	params := ptr.Deref(b.Strategy.CustomParams, appsv1.CustomDeploymentStrategyParams{})
	identity := append(revisionEnv(b.Revision), corev1.EnvVar{
		Name: PodUIDVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}},
	})
	if b.Strategy.CustomParams != nil {
		identity = append(identity, corev1.EnvVar{Name: ConnectTimeoutVariable, Value: connectTimeout.String()})
	}
	container := corev1.Container{
		Name:            revision.DeployerContainer,
		Image:           params.Image,
		Command:         params.Command,
		Env:             overlay(identity, settings.Env, params.Environment, identity),
		Resources:       b.Strategy.Resources,
		SecurityContext: unprivileged(),
	}
	if container.Image == "" {
		container.Image, container.ImagePullPolicy = settings.Image, settings.PullPolicy
		if len(container.Command) == 0 {
			container.Command = []string{"openshift-deploy"}
		}
		if settings.PullSecret != "" {
			template.ImagePullSecrets = append(template.ImagePullSecrets, corev1.LocalObjectReference{Name: settings.PullSecret})
		}
	}

	pod := &corev1.Pod{ObjectMeta: b.Revision.HelperMeta(b.Revision.DeployerPodName(), b.Strategy), Spec: corev1.PodSpec{
		Containers:                    []corev1.Container{container},
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            revision.DeployerAccount,
		AutomountServiceAccountToken:  new(true),
		TerminationGracePeriodSeconds: new(helperGraceSeconds),
		ImagePullSecrets:              template.ImagePullSecrets,
		NodeSelector:                  template.NodeSelector,
		Tolerations:                   template.Tolerations,
		DNSPolicy:                     template.DNSPolicy,
		DNSConfig:                     template.DNSConfig,
		SecurityContext:               nonRoot(),
	}}
	if b.Strategy.CustomParams != nil {
		// It has no activeDeadlineSeconds, which could not be extended for a pause. The controller stops it instead.
		AddGate(pod)
		return pod
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint || t.Key == "" }) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(lostNodeSeconds),
			})
		}
	}
	return pod
}
