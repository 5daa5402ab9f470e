package revision

import "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"

// Labels.
const (
	// ConfigLabel is on a revision, and names the config that may claim it.
	ConfigLabel = "openshift.io/deployment-config.name"
	// PodConfigLabel and PodRevisionLabel are on the application's pods and in a revision's selector.
	PodConfigLabel   = "deploymentconfig"
	PodRevisionLabel = "deployment"
	// HelperLabel is on deployer and hook pods, and names their revision.
	HelperLabel = "openshift.io/deployer-pod-for.name"
	// HelperTypeLabel tells hook pods apart.
	HelperTypeLabel = "openshift.io/deployer-pod.type"
)

// Annotations that oc and users' scripts know from OpenShift.
const (
	ConfigAnnotation          = "openshift.io/deployment-config.name"
	NumberAnnotation          = "openshift.io/deployment-config.latest-version"
	NameAnnotation            = "openshift.io/deployment.name"
	PhaseAnnotation           = "openshift.io/deployment.phase"
	EncodedConfigAnnotation   = "openshift.io/encoded-deployment-config"
	ReasonAnnotation          = "openshift.io/deployment.status-reason"
	DesiredReplicasAnnotation = "kubectl.kubernetes.io/desired-replicas"
	ReplicasAnnotation        = "openshift.io/deployment.replicas"
	CancelledAnnotation       = "openshift.io/deployment.cancelled"
	IgnoreAnnotation          = "deploy.openshift.io/deployer-pod.ignore"
	ChangeCauseAnnotation     = "kubernetes.io/change-cause"

	deployerNameAnnotation      = "openshift.io/deployer-pod.name"
	deployerCreatedAnnotation   = "openshift.io/deployer-pod.created-at"
	deployerStartedAnnotation   = "openshift.io/deployer-pod.started-at"
	deployerCompletedAnnotation = "openshift.io/deployer-pod.completed-at"
)

// StateAnnotation holds a State.
const StateAnnotation = extension.Prefix + "rollout-state"

// Values of ReasonAnnotation.
const (
	ReasonConfigChange = "config change"
	ReasonImageChange  = "image change"
	ReasonManualChange = "manual change"
	ReasonCancelled    = "cancelled by the user"
	ReasonSuperseded   = "newer deployment was found running"
)

// Phase is how far a revision's rollout has come.
type Phase string

// A revision starts New, is Pending while its deployer pod starts, and ends Complete or Failed.
const (
	New      Phase = "New"
	Pending  Phase = "Pending"
	Running  Phase = "Running"
	Complete Phase = "Complete"
	Failed   Phase = "Failed"
	// Unknown stands for an annotation that someone removed or overwrote.
	Unknown Phase = "Unknown"
)

// Active reports whether the rollout has yet to end.
func (p Phase) Active() bool {
	return p == New || p == Pending || p == Running
}

// Started reports whether the rollout is under way. The state of a New revision is from an earlier attempt.
func (p Phase) Started() bool {
	return p == Pending || p == Running
}

// Finished reports whether the rollout has an outcome.
func (p Phase) Finished() bool {
	return p == Complete || p == Failed
}

// DeployerAccount is the service account of deployer pods, as on OpenShift.
const DeployerAccount = "deployer"
