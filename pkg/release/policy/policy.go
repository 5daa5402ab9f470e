// Package policy works out what ReleasePolicies require of a rollout. It does no I/O. docs/policies.md describes them.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
)

// maxBytes bounds a policy's steps and checks as JSON, since each revision keeps them.
const maxBytes = 8 << 10

// Policy is a ReleasePolicy that has been read. Policies are shared, so nothing may change one.
type Policy struct {
	Name       string
	UID        types.UID
	Generation int64
	// ChangedAt is when a user last wrote it.
	ChangedAt time.Time
	Spec      policyv1.ReleasePolicySpec
	// Invalid says what is wrong with it, or is nil. An invalid policy holds the rollouts that it selects.
	Invalid error

	selector labels.Selector
	freezes  []freeze
}

// New reads a policy.
func New(name string, spec policyv1.ReleasePolicySpec) *Policy {
	p := Unreadable(name, spec.NamespaceSelector, nil)
	p.Spec, p.Invalid = spec, cmp.Or(p.Invalid, validatePlan(spec))
	for i, written := range spec.Freezes {
		parsed, err := parseFreeze(written)
		if err != nil {
			p.Invalid = cmp.Or(p.Invalid, fmt.Errorf("spec.freezes[%d].%w", i, err))
			continue
		}
		p.freezes = append(p.freezes, parsed)
	}
	return p
}

// Unreadable stands for a policy that has this mistake. If its selector is wrong too, it selects every namespace.
func Unreadable(name string, selector metav1.LabelSelector, mistake error) *Policy {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return &Policy{Name: name, selector: labels.Everything(), Invalid: fmt.Errorf("spec.namespaceSelector: %w", err)}
	}
	return &Policy{Name: name, selector: parsed, Invalid: mistake}
}

// validatePlan reads the steps and checks as those of a config that has a Service and a route.
func validatePlan(spec policyv1.ReleasePolicySpec) error {
	plan := document{"service": encode("service"), "steps": encode(spec.Steps), "checks": encode(spec.Checks)}
	if slices.ContainsFunc(spec.Steps, func(step policyv1.Step) bool { return step.Traffic != "" }) {
		plan["route"] = encode("route")
	}
	if size := len(plan["steps"]) + len(plan["checks"]); size > maxBytes {
		return fmt.Errorf("its steps and checks have %d bytes, and the limit is %d", size, maxBytes)
	}
	if _, mistakes := release.ParseWithPolicies(string(encode(plan))); len(mistakes) > 0 {
		return fmt.Errorf("spec%s", describe(mistakes[0]))
	}
	return nil
}

// describe leaves out the path of the annotation.
func describe(mistake *field.Error) string {
	return strings.TrimPrefix(mistake.Field, release.Path.String()) + ": " + mistake.ErrorBody()
}

// Set is policies, sorted by name.
type Set []*Policy

// Selecting returns those that select a namespace with these labels.
func (s Set) Selecting(namespace labels.Set) (selected Set) {
	for _, p := range s {
		if p.selector.Matches(namespace) {
			selected = append(selected, p)
		}
	}
	return selected
}

// Names lists the policies.
func (s Set) Names() (names []string) {
	for _, p := range s {
		names = append(names, p.Name)
	}
	return names
}

// maxSummarized keeps a config's history small, however many policies select it.
const maxSummarized = 5

// Summary names a few policies, and counts the others.
type Summary struct {
	Names []string `json:"names"`
	More  int      `json:"more,omitempty"`
}

// Summary puts those first that require something of every rollout.
func (s Set) Summary() Summary {
	var requiring, others []string
	for _, p := range s {
		if len(p.Spec.Steps) > 0 || len(p.Spec.Checks) > 0 || p.Spec.Approvals > 0 {
			requiring = append(requiring, p.Name)
		} else {
			others = append(others, p.Name)
		}
	}
	named := min(len(s), maxSummarized)
	return Summary{Names: slices.Clone(append(requiring, others...)[:named]), More: len(s) - named}
}

func (s Summary) String() string {
	if s.More > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(s.Names, ", "), s.More)
	}
	return strings.Join(s.Names, " and ")
}

// Approvals returns the highest number that a policy requires, and that policy's name.
func (s Set) Approvals() (count int, name string) {
	for _, p := range s {
		if int(p.Spec.Approvals) > count {
			count, name = int(p.Spec.Approvals), p.Name
		}
	}
	return count, name
}

// Hold is what keeps a rollout from starting, or from going on to its next step. The zero value is nothing.
type Hold struct {
	// Reason is that of the condition Reconciling.
	Reason  string
	Message string
	// Until is when to look again, or zero if only a change can end it.
	Until time.Time
}

// Blocked is a Hold that only a change of the policy or the config can end.
func Blocked(message string) Hold {
	return Hold{Reason: appsv1.ReasonBlockedByPolicy, Message: message}
}

func (s Set) invalid() error {
	for _, p := range s {
		if p.Invalid != nil {
			return fmt.Errorf("the ReleasePolicy %s is invalid: %w", p.Name, p.Invalid)
		}
	}
	return nil
}

// HoldAt returns an invalid policy or a freeze.
func (s Set) HoldAt(now time.Time) Hold {
	if err := s.invalid(); err != nil {
		return Blocked(err.Error())
	}
	return s.FreezeAt(now)
}
