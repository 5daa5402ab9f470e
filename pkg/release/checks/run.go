package checks

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
)

// HostVariable gives a check's pod the cluster IP of the revision's own Service.
const HostVariable = "REVISION_HOST"

// Run runs a command in one of the template's containers, as an execNewPod hook does.
type Run appsv1.ExecNewPodHook

func parseRun(p *fields.Parser, document []byte, plan Plan, at *field.Path) Check {
	run := &Run{}
	if p.Decode(document, run, at) && !plan.HasService && strings.Contains(strings.Join(run.Command, " "), HostVariable) {
		p.Add(field.Invalid(at.Child("command"), field.OmitValueType{}, HostVariable+" is set only if the plan names a service"))
	}
	return Check{Command: run}
}

func (r *Run) String() string { return fmt.Sprintf("run %q", r.Command) }

func (r *Run) Action() *appsv1.ExecNewPodHook { return (*appsv1.ExecNewPodHook)(r) }
