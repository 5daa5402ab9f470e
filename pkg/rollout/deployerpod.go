package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// DeployerAccount is the service account of deployer pods, as on OpenShift.
	DeployerAccount = "deployer"
	// PodUIDVariable tells a deployer which pod it is, so that one that was replaced stands back.
	PodUIDVariable = "DC_APISERVER_POD_UID"
	// ConnectTimeoutVariable is how long a script's call of openshift-deploy tries to reach the API server, such as 10m.
	ConnectTimeoutVariable = "DC_APISERVER_CONNECT_TIMEOUT"

	deployerUser int64 = 65532
	// lostNodeSeconds is how long our own deployer stays bound to a silent node. Replacing it is always safe.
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

func unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

func deployerPod(f *facts, settings DeployerSettings) *corev1.Pod {
	template := ptr.Deref(f.target.Spec.Template.DeepCopy(), corev1.PodTemplateSpec{}).Spec
	params := ptr.Deref(f.settings.CustomParams, appsv1.CustomDeploymentStrategyParams{})
	identity := append(revisionEnv(f.target), corev1.EnvVar{
		Name: PodUIDVariable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}},
	})
	if f.usesScript() {
		identity = append(identity, corev1.EnvVar{Name: ConnectTimeoutVariable, Value: f.timeout().String()})
	}
	container := corev1.Container{
		Name:            revision.DeployerContainer,
		Image:           params.Image,
		Command:         params.Command,
		Env:             overlay(identity, settings.Env, params.Environment, identity),
		Resources:       f.settings.Resources,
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

	pod := &corev1.Pod{ObjectMeta: f.target.HelperMeta(f.target.DeployerPodName(), f.settings), Spec: corev1.PodSpec{
		Containers:                    []corev1.Container{container},
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            DeployerAccount,
		AutomountServiceAccountToken:  new(true),
		TerminationGracePeriodSeconds: new(helperGraceSeconds),
		ImagePullSecrets:              template.ImagePullSecrets,
		NodeSelector:                  template.NodeSelector,
		Tolerations:                   template.Tolerations,
		DNSPolicy:                     template.DNSPolicy,
		DNSConfig:                     template.DNSConfig,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsUser:      new(deployerUser),
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}}
	if f.usesScript() {
		// It has no activeDeadlineSeconds, which could not be extended for a pause. The controller stops it instead.
		addHoldGate(pod)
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
