package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

const (
	maxBytes  = 16 << 10
	maxSteps  = 20
	maxChecks = 10

	defaultDrain = 10 * time.Second
	defaultEvery = 30 * time.Second
	longestDrain = time.Hour
	longestWait  = 30 * 24 * time.Hour
)

var sizeLimit = valuecount.Count{Values: 2000, Objects: 500, LongestList: 500, TextBytes: 2 * maxBytes}

// parser gathers the mistakes of one plan.
type parser struct{ errs field.ErrorList }

func parse(text string) (*Plan, field.ErrorList) {
	if len(text) > maxBytes {
		return nil, field.ErrorList{field.TooLong(Path, "", maxBytes)}
	}
	var document []byte
	_, err := valuecount.YAML([]byte(text), sizeLimit)
	if err == nil {
		document, err = onlyDocument(text)
	}
	if err != nil {
		return nil, field.ErrorList{field.Invalid(Path, field.OmitValueType{}, err.Error())}
	}
	p := &parser{}
	return p.plan(document), p.errs
}

// onlyDocument returns the text's one YAML document as JSON. Empty documents after it do not count.
func onlyDocument(text string) ([]byte, error) {
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for position := 0; ; position++ {
		var root yamlv3.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF):
			return yaml.YAMLToJSONStrict([]byte(text))
		case err != nil:
			return nil, err
		case position > 0 && root.Content[0].ShortTag() != "!!null":
			return nil, fmt.Errorf("a second YAML document starts at line %d; a plan is one document, so remove the '---'", root.Line)
		}
	}
}

func (p *parser) plan(document []byte) *Plan {
	var written struct {
		Service   string            `json:"service"`
		Route     string            `json:"route"`
		Header    string            `json:"header"`
		OnFailure string            `json:"onFailure"`
		Drain     *string           `json:"drain"`
		Steps     []json.RawMessage `json:"steps"`
		Checks    []json.RawMessage `json:"checks"`
	}
	if !p.decode(document, &written, Path) {
		return nil
	}
	plan := &Plan{
		Service: written.Service, Route: written.Route, Header: written.Header, Holds: written.OnFailure == "hold",
		Drain: p.duration(written.Drain, defaultDrain, 0, longestDrain, Path.Child("drain")),
	}
	p.name(plan.Service, utilvalidation.IsDNS1123Label, Path.Child("service"))
	p.name(plan.Route, utilvalidation.IsDNS1123Subdomain, Path.Child("route"))
	p.name(plan.Header, utilvalidation.IsHTTPHeaderName, Path.Child("header"))
	if choices := []string{"back", "hold"}; written.OnFailure != "" && !slices.Contains(choices, written.OnFailure) {
		p.add(field.NotSupported(Path.Child("onFailure"), written.OnFailure, choices))
	}
	for i, step := range p.atMost(maxSteps, written.Steps, Path.Child("steps")) {
		plan.Steps = append(plan.Steps, p.step(step, plan, Path.Child("steps").Index(i)))
	}
	for i, check := range p.atMost(maxChecks, written.Checks, Path.Child("checks")) {
		plan.Checks = append(plan.Checks, p.check(check, plan, Path.Child("checks").Index(i)))
	}
	p.require(plan.Route == "" || plan.Service != "", Path.Child("service"), "a route is steered through the backends that name this Service")
	p.require(plan.Header == "" || plan.Route != "", Path.Child("route"), "only a route can match a header")
	p.require(plan.Route == "" || plan.SteersTraffic() || len(p.errs) > 0, Path.Child("steps"), "a route is steered only by steps that set traffic")
	p.require(len(written.Checks) == 0 || len(written.Steps) > 0, Path.Child("steps"), "checks run during steps; [{pods: 100%}] checks once, with all pods")
	return plan
}

func (p *parser) step(document []byte, plan *Plan, at *field.Path) (step Step) {
	var written struct {
		Pods    *intstr.IntOrString `json:"pods"`
		Traffic *intstr.IntOrString `json:"traffic"`
		For     *string             `json:"for"`
		Approve bool                `json:"approve"`
	}
	if len(plan.Steps) > 0 {
		step = plan.Steps[len(plan.Steps)-1]
	}
	if !p.decode(document, &written, at) {
		return step
	}
	step.For, step.Approve = p.duration(written.For, 0, 0, longestWait, at.Child("for")), written.Approve
	p.require(written.Pods != nil || written.Traffic != nil || written.For != nil || written.Approve, at, "give pods, traffic, for or approve")
	if written.Pods != nil {
		step.Pods = p.pods(written.Pods.String(), step.Pods, at.Child("pods"))
	}
	if written.Traffic != nil {
		step.Traffic = new(p.traffic(written.Traffic.String(), ptr.Deref(step.Traffic, 0), plan, at.Child("traffic")))
		p.require(*step.Traffic == 0 || step.Pods != Pods{} || written.Pods != nil, at.Child("pods"), "traffic needs pods to go to")
	}
	return step
}

const mustNotFall = "must not be less than in an earlier step"

func (p *parser) pods(text string, before Pods, at *field.Path) Pods {
	gates, err := extension.ParseGates(text)
	switch {
	case err != nil || len(gates) != 1:
		p.add(field.Invalid(at, text, "must be a count from 1 up, or a percentage from 1% to 100%"))
	case gates[0].Percent && gates[0].Amount >= before.Percent:
		before.Percent = gates[0].Amount
	case !gates[0].Percent && gates[0].Amount >= before.Count && before.Percent < 100:
		before.Count = gates[0].Amount
	default:
		p.add(field.Invalid(at, text, mustNotFall))
	}
	return before
}

func (p *parser) traffic(text string, before int, plan *Plan, at *field.Path) int {
	number, isPercentage := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseUint(number, 10, 7)
	switch {
	case err != nil || !isPercentage || percent > 100:
		p.add(field.Invalid(at, text, "must be a whole percentage from 0% to 100%"))
	case int(percent) < before:
		p.add(field.Invalid(at, text, mustNotFall))
	case plan.Service == "":
		p.add(field.Invalid(at, text, "needs the plan to name a service"))
	case plan.Route == "" && percent%100 != 0:
		p.add(field.Invalid(at, text, "needs the plan to name a route; a Service alone gives only 0% and 100%"))
	default:
		return int(percent)
	}
	return before
}

func (p *parser) check(document []byte, plan *Plan, at *field.Path) Check {
	var written struct {
		Name       string                 `json:"name"`
		Run        *appsv1.ExecNewPodHook `json:"run"`
		Prometheus *json.RawMessage       `json:"prometheus"`
	}
	if !p.decode(document, &written, at) {
		return Check{}
	}
	check := Check{Name: written.Name, Run: written.Run}
	p.require(check.Name != "", at.Child("name"), "")
	p.name(check.Name, utilvalidation.IsDNS1123Label, at.Child("name"))
	switch {
	case check.Name == PodsCheck:
		p.add(field.Invalid(at.Child("name"), check.Name, "is the name of the built-in check"))
	case check.Name != "" && slices.ContainsFunc(plan.Checks, func(c Check) bool { return c.Name == check.Name }):
		p.add(field.Duplicate(at.Child("name"), check.Name))
	}
	switch {
	case (written.Run == nil) == (written.Prometheus == nil):
		p.add(field.Invalid(at, field.OmitValueType{}, "must have exactly one of run and prometheus"))
	case written.Prometheus != nil:
		check.Query = p.query(*written.Prometheus, at.Child("prometheus"))
	case plan.Service == "" && strings.Contains(strings.Join(check.Run.Command, " "), HostVariable):
		p.add(field.Invalid(at.Child("run", "command"), field.OmitValueType{}, HostVariable+" is set only if the plan names a service"))
	}
	return check
}

func (p *parser) query(document []byte, at *field.Path) *Query {
	var written struct {
		Query    string   `json:"query"`
		Min      *float64 `json:"min"`
		Max      *float64 `json:"max"`
		Every    *string  `json:"every"`
		Tolerate uint16   `json:"tolerate"`
	}
	if !p.decode(document, &written, at) {
		return nil
	}
	p.require(strings.TrimSpace(written.Query) != "", at.Child("query"), "")
	p.require(written.Min != nil || written.Max != nil, at, "give min, max or both")
	if written.Min != nil && written.Max != nil && *written.Min > *written.Max {
		p.add(field.Invalid(at.Child("min"), *written.Min, "must not be above max"))
	}
	return &Query{
		Text: written.Query, Min: written.Min, Max: written.Max, Tolerate: int(written.Tolerate),
		Every: p.duration(written.Every, defaultEvery, time.Second, longestWait, at.Child("every")),
	}
}
