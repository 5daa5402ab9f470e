// Package release reads a config's release plan. docs/releases.md describes it.
package release

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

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

// Path is the annotation's place in a config.
var Path = field.NewPath("metadata", "annotations").Key(extension.ReleaseAnnotation)

// parsed maps an annotation's text to its plan, which every pass of a rollout needs.
var parsed = lru.New(256)

// Of returns the config's plan, which is empty if it has none or a bad one.
func Of(config *appsv1.DeploymentConfig) (*Plan, field.ErrorList) {
	text, set := config.Annotations[extension.ReleaseAnnotation]
	if !set {
		return &Plan{}, nil
	}
	if known, found := parsed.Get(text); found {
		return known.(*Plan), nil
	}
	plan, errs := parse(text)
	if len(errs) > 0 {
		return &Plan{}, errs
	}
	parsed.Add(text, plan)
	return plan, nil
}
