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
)

// maxPreflightPods bounds a preflight's pods, of which there is one for each node.
const maxPreflightPods = 20

// preflightStage comes before any pod is stopped. Pods pull the new images, and the server verifies what the
// template refers to. It is the controller's under both executors.
type preflightStage struct{ position }

func newPreflightStage() stage {
	return preflightStage{position{name: steps.StagePreflight, part: beforeShift}}
}

func preflightPodName(r *revision.Revision, index int) string {
	return fmt.Sprintf("%s-preflight-%d", r.Name, index+1)
}

func (preflightStage) advance(f *facts, d *draft) outcome {
	if d.state.Preflight == nil {
		d.state.Preflight = &revision.Preflight{}
		d.log("--> preflight: Pulling the images, and looking for what the pods refer to ...")
	}
	progress := d.state.Preflight
	// A LimitRange may refuse a pod that asks for nothing.
	if refusal := d.state.Refusal; refusal != "" && !progress.WithResources && !strings.Contains(refusal, "exceeded quota") {
		progress.WithResources, d.state.Refusal = true, ""
	}
	nodes, pulled := likelyNodes(f), 0
	for i, node := range nodes {
		switch pod := f.helper(f.target, preflightPodName(f.target, i)); {
		case pod == nil:
			d.add(CreatePod{Pod: preflightPod(f, preflightPodName(f.target, i), node, progress.WithResources), Revision: f.target})
		case interrupted(pod):
			d.removePod(pod, f.Now)
		case hasPulled(pod):
			pulled++
		}
	}
	if pulled > progress.Pulled {
		progress.Pulled = pulled
		d.recordProgress()
	}
	if !slices.ContainsFunc(d.Steps, createsPod) {
		d.state.Refusal = ""
	}
	switch {
	case pulled == len(nodes) && progress.Verified:
		d.log("--> preflight: Success")
	case !steps.Skipped(d.state, 0):
		return waitUntilTimeout(f, d)
	}
	d.state.Refusal = ""
	enterNextStage(f, d)
	return wait
}

// likelyNodes are those of the old pods: they suit the template, will have room, and hold its volumes. "" is any node.
func likelyNodes(f *facts) []string {
	nodes := sets.New[string]()
	for _, pod := range f.Pods {
		if pod.Spec.NodeName != "" && !revision.PodEnded(pod) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	if nodes.Len() == 0 {
		return []string{""}
	}
	return sets.List(nodes)[:min(nodes.Len(), max(f.replicas, 1), maxPreflightPods)]
}

// hasPulled reports whether the kubelet has come as far as to create every container, which fails as it is meant to.
func hasPulled(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	return pod.Status.Phase != corev1.PodPending && pod.Status.Phase != "" || len(statuses) > 0 && !slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		waiting := status.State.Waiting
		return waiting != nil && waiting.Reason != "RunContainerError" && waiting.Reason != "CreateContainerError"
	})
}

func (preflightStage) obstacle(in Input, target *revision.Revision, state revision.State) string {
	if state.Preflight != nil && state.Preflight.Missing != "" {
		return "the preflight has stopped no pod, because " + state.Preflight.Missing
	}
	for i := range maxPreflightPods {
		pod := in.helper(target, preflightPodName(target, i))
		if pod == nil || hasPulled(pod) {
			continue
		}
		var images []string
		pod = pod.DeepCopy()
		pod.Status.ContainerStatuses = slices.DeleteFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.State.Waiting == nil })
		for _, status := range pod.Status.ContainerStatuses {
			images = append(images, status.Image)
		}
		return explained("the preflight pulls "+cmp.Or(strings.Join(images, ", "), "the images"), podTrouble(in, pod))
	}
	return ""
}
