package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Check is one check, as in a release plan.
// +kubebuilder:validation:XValidation:rule="[has(self.run), has(self.http), has(self.prometheus), has(self.compare)].exists_one(set, set)",message="must have exactly one of run, http, prometheus and compare"
// +kubebuilder:validation:XValidation:rule="self.name != 'pods'",message="pods is the name of the built-in check"
type Check struct {
	// name shows in the conditions and the log of each rollout.
	// +kubebuilder:validation:MaxLength=50
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// run runs a command in a pod.
	Run *RunCheck `json:"run,omitempty"`
	// http sends requests to the new pods.
	HTTP *HTTPCheck `json:"http,omitempty"`
	// prometheus compares the values of a query with bounds.
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// compare tests the new revision's share of bad requests against the serving revision's.
	Compare *CompareCheck `json:"compare,omitempty"`
}

// RunCheck fails if its command exits with anything but 0.
// +kubebuilder:validation:XValidation:rule="has(self.image) || has(self.command)",message="give image, command or both"
type RunCheck struct {
	// image defaults to the application's.
	Image string `json:"image,omitempty"`
	// command defaults to the entrypoint of image.
	// +listType=atomic
	Command []string `json:"command,omitempty"`
	// containerName is the container of the template that the pod is made from. The default is the first.
	ContainerName string `json:"containerName,omitempty"`
	// env adds variables.
	// +listType=atomic
	Env []corev1.EnvVar `json:"env,omitempty"`
	// volumes names the volumes of the template that the pod gets.
	// +listType=atomic
	Volumes []string `json:"volumes,omitempty"`
	// every repeats the command this long after each pass.
	Every Duration `json:"every,omitempty"`
}

// HTTPCheck fails if a new pod gives another answer.
type HTTPCheck struct {
	// port is the number or the name of a container's port.
	Port intstr.IntOrString `json:"port"`
	// path defaults to /.
	// +kubebuilder:validation:Pattern=`^/`
	Path string `json:"path,omitempty"`
	// scheme defaults to http.
	// +kubebuilder:validation:Enum=http;https;HTTP;HTTPS
	Scheme string `json:"scheme,omitempty"`
	// headers are sent with each request.
	// +kubebuilder:validation:MaxProperties=20
	Headers map[string]string `json:"headers,omitempty"`
	// status is the allowed status codes. The default is 200-399.
	Status *intstr.IntOrString `json:"status,omitempty"`
	// contains is a text that the body must have.
	Contains string `json:"contains,omitempty"`
	// timeout defaults to 5s.
	Timeout Duration `json:"timeout,omitempty"`
	// every defaults to 10s.
	Every Duration `json:"every,omitempty"`
	// tolerate is how many measurements of one step may fail.
	// +kubebuilder:validation:Minimum=0
	Tolerate int32 `json:"tolerate,omitempty"`
}

// PrometheusCheck fails if a series of its query is out of range.
// +kubebuilder:validation:XValidation:rule="has(self.min) || has(self.max)",message="give min, max or both"
type PrometheusCheck struct {
	// query is PromQL, in which $REVISION, $PREVIOUS and $NAMESPACE are filled in.
	Query string `json:"query"`
	// min is the lowest value that passes.
	Min *float64 `json:"min,omitempty"`
	// max is the highest value that passes.
	Max *float64 `json:"max,omitempty"`
	// every defaults to 30s.
	Every Duration `json:"every,omitempty"`
	// tolerate is how many measurements of one step may fail.
	// +kubebuilder:validation:Minimum=0
	Tolerate int32 `json:"tolerate,omitempty"`
}

// CompareCheck fails once there is evidence that the new revision is worse than ratio allows.
// +kubebuilder:validation:XValidation:rule="has(self.bad) != has(self.good)",message="give either bad or good"
type CompareCheck struct {
	// total selects the counters of all requests.
	Total string `json:"total"`
	// bad selects the counters of the bad requests.
	Bad string `json:"bad,omitempty"`
	// good selects the counters of the good requests.
	Good string `json:"good,omitempty"`
	// podLabel is the label that has a pod's name. The default is pod.
	PodLabel string `json:"podLabel,omitempty"`
	// ratio is how much worse the new revision may be. The default is 1.5.
	// +kubebuilder:validation:Minimum=1
	Ratio *float64 `json:"ratio,omitempty"`
	// ignoreBelow is the percentage of bad requests under which it never fails. The default is 0.1%.
	// +kubebuilder:validation:Pattern=`^[0-9]{1,2}(\.[0-9]+)?%$`
	IgnoreBelow string `json:"ignoreBelow,omitempty"`
	// minRequests is how many requests the new revision needs in order to pass. The default is 100.
	// +kubebuilder:validation:Minimum=0
	MinRequests *int32 `json:"minRequests,omitempty"`
	// every defaults to 3s.
	Every Duration `json:"every,omitempty"`
}
