package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Rollout is what the plan with policies depends on, beside the config.
type Rollout struct {
	// First says that no revision has completed.
	First bool
	// ServingIsRolling says that the serving revision was rolled out with the Rolling strategy.
	ServingIsRolling bool
}

// document is a release plan as JSON.
type document map[string]json.RawMessage

func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	utilruntime.Must(err) // It has come from JSON.
	return text
}

// StepsFor returns the policy whose steps the config takes, or nil. A policy that allows own steps gives way to one that does not.
func (s Set) StepsFor(config *appsv1.DeploymentConfig) *Policy {
	own, _ := release.Of(config)
	for _, p := range s {
		if len(p.Spec.Steps) > 0 && (!p.Spec.AllowOwnSteps || len(own.Steps) == 0) {
			return p
		}
	}
	return nil
}

// Plan returns the config's release plan with the policies' steps and checks, or "" if they add none.
// Its error says why the config cannot be held to them.
func (s Set) Plan(config *appsv1.DeploymentConfig, rollout Rollout) (string, error) {
	if err := s.invalid(); err != nil {
		return "", err
	}
	giver, rolling := s.StepsFor(config), config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRolling
	if giver != nil && !rolling && rollout.ServingIsRolling && !giver.Spec.AllowOwnSteps {
		return "", fmt.Errorf("the ReleasePolicy %s requires steps, which the change from Rolling to %s would leave out", giver.Name, config.Spec.Strategy.Type)
	}
	plan := document{}
	if err := yaml.Unmarshal([]byte(config.Annotations[extension.ReleaseAnnotation]), &plan); err != nil || plan == nil {
		plan = document{} // Validation has refused a plan that does not parse.
	}
	if rollout.First {
		delete(plan, "steps")
		delete(plan, "checks")
	}
	var requires string
	switch own, _ := release.Of(config); {
	case giver != nil && rolling:
		requires, plan["steps"] = giver.Name, encode(fit(giver.Spec.Steps, own, rollout.First))
	case giver != nil && slices.ContainsFunc(giver.Spec.Steps, func(step policyv1.Step) bool { return step.Approve }):
		requires, plan["steps"] = giver.Name, encode([]policyv1.Step{{Approve: true}}) // Only Rolling can stop halfway, so the approval comes first.
	}
	if requires = cmp.Or(s.addChecks(plan, rollout.First), requires); requires == "" {
		return "", nil
	}
	if why := evades(config); why != "" {
		return "", fmt.Errorf("the ReleasePolicy %s requires steps or checks, and %s", requires, why)
	}

	if !bytes.Contains(plan["steps"], []byte(`"traffic"`)) {
		delete(plan, "route")
		delete(plan, "header")
	}
	text := string(encode(plan))
	if _, mistakes := release.ParseWithPolicies(text); len(mistakes) > 0 {
		return "", fmt.Errorf("the ReleasePolicy %s does not fit the config: its plan%s", requires, describe(mistakes[0]))
	}
	return text, nil
}

// Checks returns those that the policies add to every plan.
func (s Set) Checks() []checks.Check {
	plan := document{"service": encode("any")} // A check may use the Service of the config's plan.
	s.addChecks(plan, false)
	parsed, _ := release.ParseWithPolicies(string(encode(plan))) // An invalid policy says so itself.
	return parsed.Checks
}

// evades says how the config could scale its revisions without the planner, or returns "".
func evades(config *appsv1.DeploymentConfig) string {
	_, ignored := config.Annotations[revision.IgnoreAnnotation]
	switch {
	case config.Spec.Strategy.CustomParams != nil:
		return "the script in customParams could leave them out"
	case ignored:
		return "the annotation " + revision.IgnoreAnnotation + " leaves the rollout to another program"
	case config.Spec.Template.Spec.ServiceAccountName == revision.DeployerAccount:
		return "the service account " + revision.DeployerAccount + " would let its pods scale past them"
	}
	return ""
}

// fit takes traffic out of the steps if the config cannot steer it. A step that was to get no requests then has one pod.
func fit(steps []policyv1.Step, own *release.Plan, first bool) []policyv1.Step {
	needsRoute := slices.ContainsFunc(steps, func(step policyv1.Step) bool { return !slices.Contains([]string{"", "0%", "100%"}, step.Traffic) })
	if !first && own.Service != "" && (own.Route != "" || !needsRoute) {
		return steps
	}
	steps = slices.Clone(steps)
	var (
		traffic string
		before  *intstr.IntOrString
	)
	for i := range steps {
		step := &steps[i]
		traffic, step.Traffic, step.For = cmp.Or(step.Traffic, traffic), "", cmp.Or(step.For, "0s")
		if step.Pods == nil || strings.TrimSuffix(step.Pods.String(), "%") == "0" {
			continue
		}
		if traffic == "0%" {
			step.Pods = cmp.Or(before, new(intstr.FromInt32(1)))
		}
		before = step.Pods
	}
	return steps
}

// addChecks puts the policies' checks before the plan's own, and returns the name of the first policy that has one.
// A check whose name is taken gets a number. A first rollout has no revision to compare with.
func (s Set) addChecks(plan document, first bool) (requires string) {
	var all, own []document
	for _, p := range s {
		for _, check := range p.Spec.Checks {
			if !first || check.Compare == nil {
				var added document
				utilruntime.Must(json.Unmarshal(encode(check), &added))
				all, requires = append(all, added), cmp.Or(requires, p.Name)
			}
		}
	}
	if requires == "" {
		return ""
	}
	_ = json.Unmarshal(plan["checks"], &own) // The plan may have none.
	all = append(all, own...)
	taken := sets.New[string]()
	for _, check := range all {
		var written string
		_ = json.Unmarshal(check["name"], &written) // Validation has required it.
		name := written
		for number := 2; taken.Has(name); number++ {
			name = fmt.Sprintf("%.59s-%d", written, number)
		}
		taken.Insert(name)
		check["name"] = encode(name)
	}
	plan["checks"] = encode(all)
	return requires
}
