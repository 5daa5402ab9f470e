// Package checks holds the kinds of check that a release plan can have. A new kind is one file, and one line in kinds.
package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Pods is the name of the built-in check.
const Pods = "pods"

// kinds maps the key that a plan uses for a kind to its parser. The parser sets either Command or Metric.
var kinds = []struct {
	key   string
	parse func(p *fields.Parser, document []byte, plan Plan, at *field.Path) Check
}{
	{"run", parseRun},
	{"http", parseHTTP},
	{"prometheus", parsePrometheus},
	{"compare", parseCompare},
}

// Check is one check of a plan. It has either a Command or a Metric.
type Check struct {
	Name string
	// Kind is its key in the plan.
	Kind    string
	Command Command
	Metric  Metric
	// NeedsRequests says that it has nothing to judge in a revision without traffic.
	NeedsRequests bool
}

// Command is a check that the planner runs in a pod, in each step. The pod's exit code is the verdict.
type Command interface {
	fmt.Stringer
	Pod() Pod
	// Interval is the pause after a pass until it runs again, or zero if it runs once.
	Interval() time.Duration
}

// Pod is what a Command runs.
type Pod struct {
	appsv1.ExecNewPodHook `json:",inline"`
	// Image, if set, replaces that of the template's container.
	Image string `json:"image"`
}

// Metric is a check that the server measures repeatedly during each step.
type Metric interface {
	fmt.Stringer
	Schedule() Schedule
	Measure(context.Context, Sources, Subject) Result
}

// Result is one measurement.
type Result struct {
	Outcome revision.CheckOutcome
	// Detail is the value, or the cause.
	Detail string
	// Evidence, unless it is zero, replaces that of the last verdict.
	Evidence revision.Evidence
	// Value and Serving are for the plot, if the check has numbers.
	Value, Serving *float64
}

func result(outcome revision.CheckOutcome, format string, args ...any) Result {
	return Result{Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
}

// Query is a Metric that can be examined before a release depends on it.
type Query interface {
	// Lint says why it does not parse, or returns nil.
	Lint() error
	// Try runs it against the serving revision, which is the subject. The Finding is zero if all is well.
	Try(context.Context, Sources, Subject) Finding
}

// Plotted is a Metric whose results have a Value.
type Plotted interface{ Axis() Axis }

// Axis says how to read a check's values.
type Axis struct {
	Unit string
	// Min and Max are its limits, if it has any.
	Min, Max *float64
}

// Finding is what a Query's trial has found.
type Finding struct {
	Check   string `json:"check"`
	Message string `json:"message"`
	// Blocks says that a rollout would get no result from the check.
	Blocks bool `json:"blocks,omitempty"`
}

// Schedule is how often a Metric is measured, and how many measurements of one step may fail.
type Schedule struct {
	Every    time.Duration
	Tolerate int
}

// Subject is what is measured.
type Subject struct {
	// Revision is the new one. Previous is the serving revision, or else the same one.
	Revision, Previous *revision.Revision
	// Pods are those of all revisions.
	Pods []*corev1.Pod
	// Alone says that the serving revision gets no requests, because of the step or because none of its pods is ready.
	Alone bool
	// Last is the check's stored verdict.
	Last revision.Verdict
}

// Sources do the I/O of measurements.
type Sources struct {
	Prometheus Querier
	Pods       Prober
}

// Plan is what a check's parser needs to know of the rest of the plan.
type Plan struct {
	Earlier    []Check
	HasService bool
}

// Describe says what the check does.
func (c Check) Describe() string { return cmp.Or[fmt.Stringer](c.Command, c.Metric).String() }

// Parse reads one entry of a plan's checks.
func Parse(p *fields.Parser, document []byte, plan Plan, at *field.Path) (check Check) {
	var written struct {
		Name string `json:"name"`
	}
	var keys []string
	for _, kind := range kinds {
		keys = append(keys, kind.key)
	}
	if !p.Decode(document, &written, at, keys...) {
		return check
	}
	p.Require(written.Name != "", at.Child("name"), "")
	p.Name(written.Name, utilvalidation.IsDNS1123Label, at.Child("name"))
	switch {
	case written.Name == Pods:
		p.Add(field.Invalid(at.Child("name"), written.Name, "is the name of the built-in check"))
	case written.Name != "" && slices.ContainsFunc(plan.Earlier, func(c Check) bool { return c.Name == written.Name }):
		p.Add(field.Duplicate(at.Child("name"), written.Name))
	}

	if set := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return fields.Raw(document, key) == nil }); len(set) == 1 {
		check = kinds[slices.Index(keys, set[0])].parse(p, fields.Raw(document, set[0]), plan, at.Child(set[0]))
		check.Kind = set[0]
	} else {
		last := len(keys) - 1
		p.Add(field.Invalid(at, field.OmitValueType{}, "must have exactly one of "+strings.Join(keys[:last], ", ")+" and "+keys[last]))
	}
	check.Name = written.Name
	return check
}
