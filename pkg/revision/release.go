package revision

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Options say which stages a rollout adds to those of its strategy, and which it skips.
type Options struct {
	// Immediate says that it is an `undo --now`, which runs no hook and waits at no gate.
	Immediate bool `json:"immediate,omitempty"`
	// Preflight says that it begins with a preflight.
	Preflight bool `json:"preflight,omitempty"`
	// Steps says that the release plan's steps apply, and Holds that its onFailure is hold.
	Steps bool `json:"steps,omitempty"`
	Holds bool `json:"holds,omitempty"`
	// FinalChecks says that the plan's checks run once all pods are available, because no step has pods.
	FinalChecks bool `json:"finalChecks,omitempty"`
}

// HasOptions reports, at little cost, whether the revision's state has any Options.
func (r *Revision) HasOptions() bool {
	return strings.Contains(r.Annotations[StateAnnotation], `"course":`)
}

// Preflight is how far a preflight has come.
type Preflight struct {
	// Verified is the server's answer that all that the pods refer to exists. Until then Missing says what does not.
	Verified bool   `json:"verified,omitempty"`
	Missing  string `json:"missing,omitempty"`
	// Pulled counts the pods whose images are on their node.
	Pulled int `json:"pulled,omitempty"`
	// WithResources says that the cluster has refused a pod that asks for none.
	WithResources bool `json:"withResources,omitempty"`
}

// Step is the step of the release plan that a rollout is at.
type Step struct {
	// Number counts from 1.
	Number int `json:"number"`
	// ReachedAt is when it had its pods and its traffic. The checks and the plan's `for` start then.
	ReachedAt time.Time `json:"reachedAt,omitzero"`
	// EndingAt is when the step began to wait only for one more measurement of each metric.
	EndingAt time.Time `json:"endingAt,omitzero"`
	// StuckSince is set while it waits for pods or a verdict, which timeoutSeconds bounds.
	StuckSince     time.Time `json:"stuckSince,omitzero"`
	AwaitsApproval bool      `json:"awaitsApproval,omitempty"`
	// Failure is why the step is held.
	Failure  string    `json:"failure,omitempty"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
}

// Reached reports whether there is a step that has had its pods and its traffic.
func (s *Step) Reached() bool { return s != nil && !s.ReachedAt.IsZero() }

// Verdict returns a check's latest verdict in this step. Its Outcome is empty if there is none.
func (s *Step) Verdict(check string) Verdict {
	for _, verdict := range s.Verdicts {
		if verdict.Check == check {
			return verdict
		}
	}
	return Verdict{Check: check}
}

// Record replaces a check's verdict.
func (s *Step) Record(verdict Verdict) {
	verdict.Detail = AsDetail(verdict.Detail)
	s.Verdicts = append(slices.DeleteFunc(slices.Clone(s.Verdicts), func(v Verdict) bool { return v.Check == verdict.Check }), verdict)
}

// AsDetail is a text as a verdict keeps it.
func AsDetail(text string) string { return clip(OneLine(text), maxDetailBytes) }

// maxDetailBytes leaves room for the log in the state of the largest plan.
const maxDetailBytes = 400

// CheckOutcome is what a check has found.
type CheckOutcome string

// The last two make the step wait.
const (
	CheckPassed CheckOutcome = "passed"
	CheckFailed CheckOutcome = "failed"
	CheckNoData CheckOutcome = "no data"
	CheckError  CheckOutcome = "error"
)

// Verdict is the latest outcome of one check.
type Verdict struct {
	Check   string       `json:"check"`
	Outcome CheckOutcome `json:"outcome"`
	// Detail is the value, or the cause.
	Detail string    `json:"detail,omitempty"`
	At     time.Time `json:"at"`
	// Failures counts the failed verdicts of this step, and LastFailure is the Detail of the last.
	Failures    int    `json:"failures,omitempty"`
	LastFailure string `json:"lastFailure,omitempty"`
	// PodUID is the check's pod that gave the verdict.
	PodUID   types.UID `json:"podUID,omitempty"`
	Evidence Evidence  `json:"evidence,omitzero"`
}

// Evidence is what a check that compares two revisions has gathered. Any server can go on from it.
type Evidence struct {
	New     Counts `json:"new,omitzero"`
	Serving Counts `json:"serving,omitzero"`
	// Alone is the part of New that came while the serving revision had no requests.
	Alone Counts `json:"alone,omitzero"`
	// Logs are the logarithms of the likelihood ratios of the test's alternatives, for the other requests.
	Logs [4]float64 `json:"logs,omitzero"`
	// NewUntil and ServingUntil are where the next interval starts, on Prometheus' clock.
	NewUntil     time.Time `json:"newUntil,omitzero"`
	ServingUntil time.Time `json:"servingUntil,omitzero"`
	// Measured says that an interval of this step is among the counts.
	Measured bool `json:"measured,omitempty"`
}

// Counts are requests.
type Counts struct {
	Total float64 `json:"total"`
	Bad   float64 `json:"bad"`
}

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts { return Counts{c.Total + other.Total, c.Bad + other.Bad} }

// Carried returns the verdicts with which the next step starts: the evidence of the checks that have not failed, and no outcome.
func (s *Step) Carried() (verdicts []Verdict) {
	for _, verdict := range s.Verdicts {
		if e := verdict.Evidence; e.New.Total > 0 && verdict.Failures == 0 {
			verdicts = append(verdicts, Verdict{Check: verdict.Check, Evidence: Evidence{New: e.New, Serving: e.Serving, Alone: e.Alone, Logs: e.Logs}})
		}
	}
	return verdicts
}

// Next returns the verdict that follows this one.
func (v Verdict) Next(outcome CheckOutcome, detail string, at time.Time) Verdict {
	if v.Outcome, v.Detail, v.At = outcome, detail, at; outcome == CheckFailed {
		v.Failures, v.LastFailure = v.Failures+1, AsDetail(detail)
	}
	return v
}

// Approval records that a user has let a rollout go on.
type Approval struct {
	// Step is 0 for the preflight, and for an approval before the start that no step asks for.
	Step int       `json:"step,omitempty"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
	// AllSteps skips the remaining steps, and Overrules ends the step or preflight that was held.
	AllSteps  bool `json:"allSteps,omitempty"`
	Overrules bool `json:"overrules,omitempty"`
}

// Equal compares times as instants.
func (a Approval) Equal(other Approval) bool {
	sameTime := a.At.Equal(other.At)
	a.At = other.At
	return sameTime && a == other
}

// HeldBy is the failure that holds a rollout with onFailure: hold, or empty.
func (s State) HeldBy() string {
	if s.Step != nil && s.Step.Failure != "" {
		return s.Step.Failure
	}
	return s.Held
}

// Traffic is what a rollout asks of Services and its route, and the server's answers.
// A deployer pod has no rights to Services or routes.
type Traffic struct {
	// RouteCheck is set until the plan's route is known to be fit for steering. Nothing else starts before that.
	RouteCheck RouteCheck `json:"routeCheck,omitempty"`
	// Asked is the revision's percentage of the requests, or nil before the first step that sets traffic.
	Asked *int `json:"asked,omitempty"`
	// UsesGate asks for the ReadinessGate. Release 0.2.0 and its deployer pods count only Ready pods, so the Service is pinned for them instead.
	UsesGate bool `json:"usesGate,omitempty"`
	// Promoted says that the old pods are going, so going back has to scale them up again.
	Promoted bool `json:"promoted,omitempty"`
	// HandBack asks to leave the user's Service and route as they were.
	HandBack bool `json:"handBack,omitempty"`

	// Host is the cluster IP or, if it has none, the DNS name of the revision's own Service, once that has endpoints.
	Host string `json:"host,omitempty"`
	// Steered is the percentage that is in effect, and SteeredAt since when.
	Steered   *int      `json:"steered,omitempty"`
	SteeredAt time.Time `json:"steeredAt,omitzero"`
	// StandIn says that a superseded revision gets the other requests, since the serving one has no ready pod.
	StandIn bool `json:"standIn,omitempty"`
	// Withdrawn says that the rollout has ended, and that no request has gone to it since SteeredAt, not even by the header.
	Withdrawn    bool      `json:"withdrawn,omitempty"`
	HandedBackAt time.Time `json:"handedBackAt,omitzero"`
	// WaitsFor is why the traffic controller cannot steer as asked yet.
	WaitsFor string `json:"problem,omitempty"`
	// Exceptions names the Services and routes that are not as they should be, without holding the rollout up.
	Exceptions string `json:"exceptions,omitempty"`
}

// RouteCheck is the planner's request, or the traffic controller's answer.
type RouteCheck string

// Until the check has passed, Traffic.WaitsFor says why.
const (
	RouteCheckAsked  RouteCheck = "asked"
	RouteCheckPassed RouteCheck = "passed"
)

// Steers reports whether the user's Service and route may differ from what the user wrote.
func (t *Traffic) Steers() bool { return t != nil && t.Asked != nil && t.HandedBackAt.IsZero() }

// Traffic is that of the revision's state, or nil. It costs little for a revision that has none.
func (r *Revision) Traffic() *Traffic {
	if !strings.Contains(r.Annotations[StateAnnotation], `"traffic":`) {
		return nil
	}
	state, _ := r.State()
	return state.Traffic
}
