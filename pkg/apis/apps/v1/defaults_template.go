package v1

import (
	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// k8s.io/api carries no defaulting functions, so these give a pod template the values that the host
// gives a Deployment's. The generator adds the defaults that k8s.io/api declares in +default tags.

// SetDefaults_PodSpec fills in the pod's policies and keeps the two service account fields equal.
func SetDefaults_PodSpec(spec *corev1.PodSpec) {
	setIfZero(&spec.DNSPolicy, corev1.DNSClusterFirst)
	setIfZero(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	setIfZero(&spec.SchedulerName, corev1.DefaultSchedulerName)
	setIfNil(&spec.SecurityContext, corev1.PodSecurityContext{})
	setIfNil(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	alias := &spec.DeprecatedServiceAccount
	setIfZero(&spec.ServiceAccountName, *alias)
	*alias = spec.ServiceAccountName
}

// SetDefaults_Container fills in the pull policy and the termination message.
func SetDefaults_Container(container *corev1.Container) {
	setIfZero(&container.ImagePullPolicy, pullPolicyFor(container.Image))
	setIfZero(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	setIfZero(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
}

// pullPolicyFor is Always for a well-formed reference that means the tag "latest".
func pullPolicyFor(image string) corev1.PullPolicy {
	parsed, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return corev1.PullIfNotPresent
	}
	if tagged, ok := reference.TagNameOnly(parsed).(reference.Tagged); ok && tagged.Tag() == "latest" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

// SetDefaults_ResourceList rounds quantities up to thousandths.
func SetDefaults_ResourceList(list *corev1.ResourceList) {
	for name, quantity := range *list {
		quantity.RoundUp(resource.Milli)
		(*list)[name] = quantity
	}
}

// SetDefaults_Probe fills in times and thresholds.
func SetDefaults_Probe(probe *corev1.Probe) {
	setIfZero(&probe.TimeoutSeconds, 1)
	setIfZero(&probe.PeriodSeconds, 10)
	setIfZero(&probe.SuccessThreshold, 1)
	setIfZero(&probe.FailureThreshold, 3)
}

// SetDefaults_HTTPGetAction fills in path and scheme.
func SetDefaults_HTTPGetAction(action *corev1.HTTPGetAction) {
	setIfZero(&action.Path, "/")
	setIfZero(&action.Scheme, corev1.URISchemeHTTP)
}

// SetDefaults_ObjectFieldSelector fills in the API version.
func SetDefaults_ObjectFieldSelector(selector *corev1.ObjectFieldSelector) {
	setIfZero(&selector.APIVersion, "v1")
}

// SetDefaults_Volume makes a volume without a source an empty directory, and fills in each source.
func SetDefaults_Volume(volume *corev1.Volume) {
	setIfZero(&volume.VolumeSource, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	if source := volume.Secret; source != nil {
		setIfNil(&source.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	}
	if source := volume.ConfigMap; source != nil {
		setIfNil(&source.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	}
	if source := volume.DownwardAPI; source != nil {
		setIfNil(&source.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
	}
	if source := volume.Projected; source != nil {
		setIfNil(&source.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	}
	if source := volume.HostPath; source != nil {
		setIfNil(&source.Type, corev1.HostPathUnset)
	}
	if source := volume.Image; source != nil {
		setIfZero(&source.PullPolicy, pullPolicyFor(source.Reference))
	}
}

// SetDefaults_ServiceAccountTokenProjection makes a token last an hour.
func SetDefaults_ServiceAccountTokenProjection(token *corev1.ServiceAccountTokenProjection) {
	setIfNil(&token.ExpirationSeconds, 3600)
}

// SetDefaults_PersistentVolumeClaimSpec fills in the volume mode of an ephemeral claim.
func SetDefaults_PersistentVolumeClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	setIfNil(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}
