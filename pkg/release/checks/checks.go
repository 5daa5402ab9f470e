// Package checks holds the kinds of check that a release plan can have. A new kind is one file, and one line in kinds.
package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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
	{"prometheus", parsePrometheus},
}

// Check is one check of a plan. It has either a Command or a Metric.
type Check struct {
	Name    string
	Command Command
	Metric  Metric
}

// Command is a check that the planner runs in a pod, once in each step. The pod's exit code is the verdict.
type Command interface {
	fmt.Stringer
	Action() *appsv1.ExecNewPodHook
}

// Metric is a check that the server measures repeatedly during each step.
type Metric interface {
	fmt.Stringer
	Schedule() Schedule
	// Measure takes one measurement, and returns its outcome with the value or the cause.
	Measure(context.Context, Sources, Subject) (outcome revision.CheckOutcome, detail string)
}

// Schedule is how often a Metric is measured, and how many measurements of one step may fail.
type Schedule struct {
	Every    time.Duration
	Tolerate int
}

// Subject is the revision that is measured. Previous is the serving revision, or else the same one.
type Subject struct{ Namespace, Revision, Previous string }

// Sources do the I/O of measurements.
type Sources struct{ Prometheus Querier }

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
	} else {
		last := len(keys) - 1
		p.Add(field.Invalid(at, field.OmitValueType{}, "must have exactly one of "+strings.Join(keys[:last], ", ")+" and "+keys[last]))
	}
	check.Name = written.Name
	return check
}
