package checks

import (
	"fmt"
	"strings"
	"time"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/fields"
)

// HostVariable gives a check's pod the address of the revision's own Service.
const HostVariable = "REVISION_HOST"

// Run runs a command in one of the template's containers, as an execNewPod hook does, or in an image of its own.
type Run struct {
	Spec  Pod
	Every time.Duration
}

func parseRun(p *fields.Parser, document []byte, plan Plan, at *field.Path) Check {
	var written struct {
		Pod   `json:",inline"`
		Every *string `json:"every"`
	}
	if p.Decode(document, &written, at) && !plan.HasService && strings.Contains(strings.Join(written.Command, " "), HostVariable) {
		p.Add(field.Invalid(at.Child("command"), field.OmitValueType{}, HostVariable+" is set only if the plan names a service"))
	}
	if _, err := reference.ParseNormalizedNamed(written.Image); written.Image != "" && err != nil {
		p.Add(field.Invalid(at.Child("image"), written.Image, err.Error()))
	}
	return Check{Command: &Run{Spec: written.Pod, Every: p.Duration(written.Every, 0, time.Second, fields.LongestWait, at.Child("every"))}}
}

func (r *Run) String() string {
	text := fmt.Sprintf("run %q", r.Spec.Command)
	if r.Spec.Image != "" {
		text += " in " + r.Spec.Image
	}
	return text
}

func (r *Run) Pod() Pod { return r.Spec }

func (r *Run) Interval() time.Duration { return r.Every }
