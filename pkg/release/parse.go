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
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
)

const (
	maxSteps = 20

	defaultDrain = 10 * time.Second
	longestDrain = time.Hour
)

// limits are a plan's. Those with policies leave room for the verdicts in a rollout's state.
type limits struct{ bytes, checks int }

var ownLimits, limitsWithPolicies = limits{bytes: 16 << 10, checks: 10}, limits{bytes: 32 << 10, checks: 15}

type parser struct {
	fields.Parser
	limits
}

func parse(text string, within limits) (*Plan, field.ErrorList) {
	if len(text) > within.bytes {
		return nil, field.ErrorList{field.TooLong(Path, "", within.bytes)}
	}
	var document []byte
	_, err := valuecount.YAML([]byte(text), valuecount.Count{Values: within.bytes / 8, Objects: 500, LongestList: 500, TextBytes: 2 * within.bytes})
	if err == nil {
		document, err = onlyDocument(text)
	}
	if err != nil {
		return nil, field.ErrorList{field.Invalid(Path, field.OmitValueType{}, err.Error())}
	}
	p := &parser{limits: within}
	plan := p.plan(document)
	return plan, p.Errors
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
	if !p.Decode(document, &written, Path) {
		return nil
	}
	plan := &Plan{
		Service: written.Service, Route: written.Route, Header: written.Header, Holds: written.OnFailure == "hold",
		Drain: p.Duration(written.Drain, defaultDrain, 0, longestDrain, Path.Child("drain")),
	}
	p.Name(plan.Service, utilvalidation.IsDNS1123Label, Path.Child("service"))
	p.Name(plan.Route, utilvalidation.IsDNS1123Subdomain, Path.Child("route"))
	p.Name(plan.Header, utilvalidation.IsHTTPHeaderName, Path.Child("header"))
	if choices := []string{"back", "hold"}; written.OnFailure != "" && !slices.Contains(choices, written.OnFailure) {
		p.Add(field.NotSupported(Path.Child("onFailure"), written.OnFailure, choices))
	}
	for i, step := range p.AtMost(maxSteps, written.Steps, Path.Child("steps")) {
		plan.Steps = append(plan.Steps, p.step(step, plan, Path.Child("steps").Index(i)))
	}
	for i, check := range p.AtMost(p.checks, written.Checks, Path.Child("checks")) {
		plan.Checks = append(plan.Checks, checks.Parse(&p.Parser, check, checks.Plan{Earlier: plan.Checks, HasService: plan.Service != ""}, Path.Child("checks").Index(i)))
	}
	p.Require(plan.Route == "" || plan.Service != "", Path.Child("service"), "a route is steered through the backends that name this Service")
	p.Require(plan.Header == "" || plan.Route != "", Path.Child("route"), "only a route can match a header")
	// A plan without steps may name the route for those of a policy.
	p.Require(plan.Route == "" || plan.SteersTraffic() || len(plan.Steps) == 0 || len(p.Errors) > 0, Path.Child("steps"), "a route is steered only by steps that set traffic")
	if last := len(plan.Steps) - 1; plan.HasStepWithPods() && ptr.Deref(plan.Steps[last].Traffic, 1) == 0 && slices.ContainsFunc(plan.Checks, needsRequests) {
		plan.Steps = append(plan.Steps, Step{Pods: Pods{Percent: 100}, Traffic: new(100)}) // No written step could give that check a verdict.
	}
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
	if !p.Decode(document, &written, at) {
		return step
	}
	step.For, step.Approve = p.Duration(written.For, 0, 0, fields.LongestWait, at.Child("for")), written.Approve
	p.Require(written.Pods != nil || written.Traffic != nil || written.For != nil || written.Approve, at, "give pods, traffic, for or approve")
	mistakes := len(p.Errors)
	if written.Pods != nil {
		step.Pods = p.pods(written.Pods.String(), step.Pods, at.Child("pods"))
	}
	if written.Traffic != nil {
		hasPods := step.Pods != Pods{} || len(p.Errors) > mistakes
		step.Traffic = new(p.traffic(written.Traffic.String(), ptr.Deref(step.Traffic, 0), plan, at.Child("traffic")))
		p.Require(*step.Traffic == 0 || hasPods, at.Child("pods"), "traffic needs pods to go to")
	}
	return step
}

const mustNotFall = "must not be less than in an earlier step"

func (p *parser) pods(text string, before Pods, at *field.Path) Pods {
	gates, err := extension.ParseGates(text)
	switch none := text == "0" || text == "0%"; {
	case none && before == Pods{}:
	case none:
		p.Add(field.Invalid(at, text, mustNotFall))
	case err != nil || len(gates) != 1:
		p.Add(field.Invalid(at, text, "must be a count from 0 up, or a percentage from 0% to 100%"))
	case gates[0].Percent && gates[0].Amount >= before.Percent:
		before.Percent = gates[0].Amount
	case !gates[0].Percent && gates[0].Amount >= before.Count && before.Percent < 100:
		before.Count = gates[0].Amount
	default:
		p.Add(field.Invalid(at, text, mustNotFall))
	}
	return before
}

func (p *parser) traffic(text string, before int, plan *Plan, at *field.Path) int {
	number, isPercentage := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseUint(number, 10, 7)
	switch {
	case err != nil || !isPercentage || percent > 100:
		p.Add(field.Invalid(at, text, "must be a whole percentage from 0% to 100%"))
	case int(percent) < before:
		p.Add(field.Invalid(at, text, mustNotFall))
	case plan.Service == "":
		p.Add(field.Invalid(at, text, "needs the plan to name a service"))
	case plan.Route == "" && percent%100 != 0:
		p.Add(field.Invalid(at, text, "needs the plan to name a route; a Service alone gives only 0% and 100%"))
	default:
		return int(percent)
	}
	return before
}
