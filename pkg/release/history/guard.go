package history

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
)

// Guard is how far a plan lets a change go before its first approval. Whoever may edit a config may edit its plan too,
// so a rollout whose plan goes further than the serving revision's guard asks once before it starts.
type Guard struct {
	Count   int  `json:"count,omitempty"`
	Percent int  `json:"percent,omitempty"`
	Traffic *int `json:"traffic,omitempty"`
	// Steers names the Service and the route that keep other requests away from the new pods.
	Steers string `json:"steers,omitempty"`
	// Script is a digest of customParams. A script can scale revisions by itself.
	Script string `json:"script,omitempty"`
	// Template is a digest of the pod template that serves under it.
	Template string `json:"template,omitempty"`
}

// guardOf is nil for a plan without an approval.
func guardOf(plan *release.Plan, config *appsv1.DeploymentConfig) *Guard {
	first := slices.IndexFunc(plan.Steps, func(step release.Step) bool { return step.Approve })
	if first < 0 {
		return nil
	}
	step := plan.Steps[first]
	guard := &Guard{Count: step.Pods.Count, Percent: step.Pods.Percent, Traffic: step.Traffic, Script: scriptOf(config), Template: digest(config.Spec.Template)}
	if step.Traffic != nil {
		guard.Steers = plan.Service + "/" + plan.Route
	}
	return guard
}

func scriptOf(config *appsv1.DeploymentConfig) string {
	return digest(config.Spec.Strategy.CustomParams)
}

// digest is empty for nil.
func digest[T any](part *T) string {
	if part == nil {
		return ""
	}
	encoded, err := json.Marshal(part)
	utilruntime.Must(err) // It has been decoded from JSON or protobuf.
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

// over returns the same guard for this config's template.
func (g *Guard) over(config *appsv1.DeploymentConfig) *Guard {
	if g == nil {
		return nil
	}
	moved := *g
	moved.Template = digest(config.Spec.Template)
	return &moved
}

func (g *Guard) admitsScript(config *appsv1.DeploymentConfig) bool {
	script := scriptOf(config)
	return script == "" || script == g.Script
}

func (g *Guard) startsNoPod() bool { return g.Count == 0 && g.Percent == 0 }

// whyWeaker says how the next revision's guard falls short of this one, or returns "". Either guard may be nil.
// It compares for any number of replicas, since the config can be scaled.
func (g *Guard) whyWeaker(next *Guard, config *appsv1.DeploymentConfig) string {
	switch {
	case g == nil:
		return ""
	case next == nil:
		return "its release plan has lost the approval that the serving revision's had"
	case next.startsNoPod():
		return ""
	case !g.admitsScript(config):
		return "its customParams have changed, and a script can scale past a step"
	}
	morePods := g.Percent < 100 && (next.Percent > g.Percent || next.Count > max(g.Count, min(g.Percent, 1)))
	moreTraffic := ptr.Deref(next.Traffic, 0) > ptr.Deref(g.Traffic, g.Percent) || g.Traffic != nil && next.Steers != g.Steers
	if morePods || moreTraffic {
		return "its release plan goes further before its first approval than the serving revision's"
	}
	return ""
}
