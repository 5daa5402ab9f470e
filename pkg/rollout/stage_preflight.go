package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/diagnose"
)

// maxPreflightPods bounds a preflight's pods, of which there is one for each node.
const maxPreflightPods = 20

// preflightStage comes before any pod is stopped. Pods pull the new images, and the server verifies what the
// template refers to. The controller runs it under both executors.
type preflightStage struct{ stageInfo }

func newPreflightStage() stage {
	return preflightStage{stageInfo{name: steps.StagePreflight, part: beforeShift}}
}

func preflightPodName(r *revision.Revision, index int) string {
	return fmt.Sprintf("%s-preflight-%d", r.Name, index+1)
}

func (preflightStage) advance(o *observed, d *draft) outcome {
	if d.state.Preflight == nil {
		d.state.Preflight = &revision.Preflight{}
		d.log("--> preflight: Pulling the images, and looking for what the pods refer to ...")
	}
	progress := d.state.Preflight
	// A LimitRange may refuse a pod with zero requests. The API server tells a quota from a LimitRange only by its message.
	if refusal := d.state.Refusal; refusal != "" && !progress.WithResources && !strings.Contains(refusal, "exceeded quota") {
		progress.WithResources, d.state.Refusal = true, ""
	}
	nodes, pulled := likelyNodes(o), 0
	for i, node := range nodes {
		switch pod := o.helper(o.target, preflightPodName(o.target, i)); {
		case pod == nil:
			d.add(CreatePod{Pod: podBuilder(o, d).Preflight(preflightPodName(o.target, i), node, progress.WithResources), Revision: o.target})
		case diagnose.Interrupted(pod):
			d.removePod(pod, o.Now)
		case diagnose.HasPulled(pod):
			pulled++
		}
	}
	if pulled > progress.Pulled {
		progress.Pulled = pulled
		d.recordProgress()
	}
	if !slices.ContainsFunc(d.Actions, createsPod) {
		d.state.Refusal = ""
	}
	switch {
	case pulled == len(nodes) && progress.Verified:
		d.log("--> preflight: Success")
	case !steps.Skipped(d.state.Approvals, 0):
		return waitUntilTimeout(o, d)
	}
	d.state.Refusal = ""
	enterNextStage(o, d)
	return wait
}

// likelyNodes returns the nodes of the old pods, which are likely to get the new ones. "" stands for any node.
func likelyNodes(o *observed) []string {
	nodes := sets.New[string]()
	for _, pod := range o.Pods {
		if pod.Spec.NodeName != "" && !revision.PodEnded(pod) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	if nodes.Len() == 0 {
		return []string{""}
	}
	return sets.List(nodes)[:min(nodes.Len(), max(o.replicas, 1), maxPreflightPods)]
}

func (preflightStage) waitsFor(in Input, target *revision.Revision, state revision.State) string {
	if state.Preflight != nil && state.Preflight.Missing != "" {
		return "the preflight has stopped no pod, because " + state.Preflight.Missing
	}
	for i := range maxPreflightPods {
		pod := in.helper(target, preflightPodName(target, i))
		if pod == nil || diagnose.HasPulled(pod) {
			continue
		}
		var images []string
		pod = pod.DeepCopy()
		pod.Status.ContainerStatuses = slices.DeleteFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.State.Waiting == nil })
		for _, status := range pod.Status.ContainerStatuses {
			images = append(images, status.Image)
		}
		return diagnose.Explained("the preflight pulls "+cmp.Or(strings.Join(images, ", "), "the images"), in.Diagnosis().WhyPodFails(pod))
	}
	return ""
}
