package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ReleasePolicy is what a platform team requires of every rollout in the namespaces that it selects.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:resource:scope=Cluster,path=releasepolicies
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Approvals,type=integer,JSONPath=`.spec.approvals`
// +kubebuilder:printcolumn:name=Frozen,type=string,JSONPath=`.status.conditions[?(@.type=="Frozen")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ReleasePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the policy requires, and where.
	Spec ReleasePolicySpec `json:"spec"`
	// status says whether the policy is in force.
	// +optional
	Status ReleasePolicyStatus `json:"status,omitzero"`
}

// ReleasePolicySpec is what a policy requires. Scaling, the replacement of pods and the way back are never held.
type ReleasePolicySpec struct {
	// namespaceSelector selects namespaces by their labels. An empty one selects all.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
	// steps replace those of a config with the Rolling strategy. Of several policies, the first by name gives the steps.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	Steps []Step `json:"steps,omitempty"`
	// allowOwnSteps makes the steps a default, for the configs that have none.
	AllowOwnSteps bool `json:"allowOwnSteps,omitempty"`
	// checks are added to those of each config.
	// +kubebuilder:validation:MaxItems=5
	// +listType=map
	// +listMapKey=name
	Checks []Check `json:"checks,omitempty"`
	// approvals is how many people must approve a rollout before it starts. The authors of the change do not count.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5
	Approvals int32 `json:"approvals,omitempty"`
	// freezes are the times in which no rollout starts or goes on to its next step.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	Freezes []Freeze `json:"freezes,omitempty"`
	// notify lists who hears of the rollouts. A receiver that fails holds none of them.
	// +kubebuilder:validation:MaxItems=5
	// +listType=atomic
	Notify []Notification `json:"notify,omitempty"`
}

// Notification is one receiver of the events of rollouts.
type Notification struct {
	// format is that of the messages.
	Format NotificationFormat `json:"format"`
	// secret names a Secret in the server's namespace. It has url, and optionally key and events.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Secret string `json:"secret"`
	// events replaces those of the Secret. The default is all for cloudevents, and for chat those that need a person and the outcome.
	// +kubebuilder:validation:MaxItems=10
	// +listType=set
	Events []RolloutEvent `json:"events,omitempty"`
}

// NotificationFormat is how an event is written.
// +kubebuilder:validation:Enum=cloudevents;slack;teams
type NotificationFormat string

// The formats.
const (
	FormatCloudEvents NotificationFormat = "cloudevents"
	FormatSlack       NotificationFormat = "slack"
	FormatTeams       NotificationFormat = "teams"
)

// RolloutEvent is something that happens to a rollout.
// +kubebuilder:validation:Enum=started;step;awaiting-approval;approved;frozen;overridden;held;completed;failed;cancelled
type RolloutEvent string

// The events.
const (
	EventStarted          RolloutEvent = "started"
	EventStep             RolloutEvent = "step"
	EventAwaitingApproval RolloutEvent = "awaiting-approval"
	EventApproved         RolloutEvent = "approved"
	EventFrozen           RolloutEvent = "frozen"
	EventOverridden       RolloutEvent = "overridden"
	EventHeld             RolloutEvent = "held"
	EventCompleted        RolloutEvent = "completed"
	EventFailed           RolloutEvent = "failed"
	EventCancelled        RolloutEvent = "cancelled"
)

// Duration is written like 90s, 10m or 1h30m.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
type Duration string

// Step is one stop of a rollout.
// +kubebuilder:validation:MinProperties=1
type Step struct {
	// pods is how many new pods run: a count, or a percentage of the replicas. It defaults to that of the previous step.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.size() <= 4 && self.matches('^(100|[1-9]?[0-9])%$')",message="must be a count from 0 up, or a percentage from 0% to 100%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	Pods *intstr.IntOrString `json:"pods,omitempty"`
	// traffic is the new revision's percentage of the requests. It counts where the config's plan names the Service and the route that it needs.
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9])%$`
	Traffic string `json:"traffic,omitempty"`
	// for is how long the step lasts once it has its pods.
	For Duration `json:"for,omitempty"`
	// approve waits for a person at the end of the step.
	Approve bool `json:"approve,omitempty"`
}

// Freeze is a time without releases. It has either from and until, or schedule and duration.
// +kubebuilder:validation:XValidation:rule="has(self.from) == has(self.until) && has(self.schedule) == has(self.duration) && has(self.from) != has(self.schedule)",message="give either from and until, or schedule and duration"
// +kubebuilder:validation:XValidation:rule="!has(self.from) || !has(self.until) || self.from < self.until",message="until must be after from"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.schedule)",message="timeZone is for a schedule; write the offset in from and until"
type Freeze struct {
	// from is the start of a single freeze, such as 2027-12-20T00:00:00+01:00.
	From *metav1.Time `json:"from,omitempty"`
	// until is its end.
	Until *metav1.Time `json:"until,omitempty"`
	// schedule gives the starts of a repeated freeze in cron's five fields, such as "0 16 * * FRI".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=100
	Schedule string `json:"schedule,omitempty"`
	// duration is how long each lasts on the clock of timeZone, so that it ends at the same hour when daylight saving time changes.
	Duration Duration `json:"duration,omitempty"`
	// timeZone is that of the schedule, such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
	// reason is shown on each rollout that waits.
	// +kubebuilder:validation:MaxLength=200
	Reason string `json:"reason,omitempty"`
}

// ReleasePolicyStatus is written by the server.
type ReleasePolicyStatus struct {
	// conditions has Ready, which is true while the policy is valid and in force, and Frozen.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The types of a policy's conditions.
const (
	ConditionReady  = "Ready"
	ConditionFrozen = "Frozen"
)

// ReleasePolicyList is a list of policies.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type ReleasePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ReleasePolicy `json:"items"`
}
