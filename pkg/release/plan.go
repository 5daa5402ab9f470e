// Package release reads a config's release plan. docs/releases.md describes it.
package release

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

// Plan is the value of extension.ReleaseAnnotation. Plans are shared, so nothing may change one.
type Plan struct {
	// Service is the user's Service, from which each new revision's own Service copies its ports.
	Service string
	// Route names a route, of any kind, that must lead to the Service. With it, all routes to the Service divide the requests.
	Route string
	// Header is the request header that reaches the new revision through the route.
	Header string
	// Holds says that a failed check or a timeout keeps the pods instead of going back.
	Holds bool
	// Drain is how long pods keep running after the traffic has left them.
	Drain  time.Duration
	Steps  []Step
	Checks []checks.Check
}

// Step is one stop of a rollout. Pods and Traffic are inherited from the previous step if it does not set them.
type Step struct {
	Pods Pods
	// Traffic is the new revision's percentage of the requests, or nil while the number of pods decides.
	Traffic *int
	For     time.Duration
	Approve bool
}

// Pods is the larger of a count and a percentage of the replicas, so that it never falls from step to step.
type Pods struct{ Count, Percent int }

// Of rounds up, and never exceeds the replicas.
func (p Pods) Of(replicas int) int { return min(max(p.Count, (p.Percent*replicas+99)/100), replicas) }

// SteersTraffic reports whether a step sets traffic.
func (p *Plan) SteersTraffic() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Traffic != nil })
}

// Opening returns the first step if it has no pods. Such a step comes before the preflight and the hooks, under any strategy.
func (p *Plan) Opening() (_ Step, found bool) {
	if len(p.Steps) == 0 || p.Steps[0].Pods != (Pods{}) {
		return Step{}, false
	}
	return p.Steps[0], true
}

// HasFinalChecks reports whether the checks run once, with all pods, because no step has any.
func (p *Plan) HasFinalChecks() bool { return len(p.Checks) > 0 && !p.HasStepWithPods() }

// HasStepWithPods reports whether a step starts any.
func (p *Plan) HasStepWithPods() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Pods != Pods{} })
}

// StepAt returns the step of this number, counted from 1. The final checks are one more step.
func (p *Plan) StepAt(number int) (_ Step, found bool) {
	switch {
	case number == len(p.Steps)+1 && p.HasFinalChecks():
		return Step{Pods: Pods{Percent: 100}}, true
	case number < 1 || number > len(p.Steps):
		return Step{}, false
	}
	return p.Steps[number-1], true
}

// StepName is how messages name the step of this number.
func (p *Plan) StepName(number int) string {
	if number > len(p.Steps) {
		return "the final checks"
	}
	return fmt.Sprintf("step %d of %d", number, len(p.Steps))
}

// ChecksAt returns the checks that run in a step. One that needs requests sits out a step at 0%.
func (p *Plan) ChecksAt(number int) []checks.Check {
	step, _ := p.StepAt(number)
	switch {
	case step.Pods == Pods{}:
		return nil
	case ptr.Deref(step.Traffic, 1) == 0:
		return slices.DeleteFunc(slices.Clone(p.Checks), needsRequests)
	}
	return p.Checks
}

func needsRequests(check checks.Check) bool { return check.NeedsRequests }

// Path is the annotation's place in a config.
var Path = field.NewPath("metadata", "annotations").Key(extension.ReleaseAnnotation)

// parsed maps a source to its plan, which every pass of a rollout needs.
var parsed = lru.New(256)

// Of returns the config's plan, which is empty if it has none or a bad one. For a revision's config, it has what policies have added.
func Of(config *appsv1.DeploymentConfig) (*Plan, field.ErrorList) {
	if text, set := config.Annotations[extension.PolicyPlanAnnotation]; set {
		return ParseWithPolicies(text)
	}
	if text, set := config.Annotations[extension.ReleaseAnnotation]; set {
		return source{text, ownLimits}.plan()
	}
	return &Plan{}, nil
}

// ParseWithPolicies reads the value of extension.PolicyPlanAnnotation.
func ParseWithPolicies(text string) (*Plan, field.ErrorList) {
	return source{text, limitsWithPolicies}.plan()
}

type source struct {
	text   string
	within limits
}

func (s source) plan() (*Plan, field.ErrorList) {
	if known, found := parsed.Get(s); found {
		return known.(*Plan), nil
	}
	plan, errs := parse(s.text, s.within)
	if len(errs) > 0 {
		return &Plan{}, errs
	}
	parsed.Add(s, plan)
	return plan, nil
}
