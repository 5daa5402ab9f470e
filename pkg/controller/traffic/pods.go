package traffic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// typicalPodBytes is what a pod's update costs the write budget. The cache holds too little of a pod to tell.
const typicalPodBytes = 8 << 10

// syncPods sets each pod's endpoint label and readiness gate. A gate follows the stored template, never this pass's edit of it.
func (p *pass) syncPods(ctx context.Context) (err error) {
	for _, r := range p.Revisions {
		healthy := len(traffic.HealthyPods(r, p.Pods))
		for _, pod := range p.podsOf(r) {
			err = cmp.Or(err, p.setEndpointLabel(ctx, pod, p.endpointLabelFor(r, pod, healthy)))
			if revision.HasReadinessGate(pod) && pod.DeletionTimestamp == nil {
				err = cmp.Or(err, p.setGate(ctx, pod, !r.Gated()))
			}
		}
	}
	return err
}

func (p *pass) podsOf(r *revision.Revision) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(p.Pods), func(pod *corev1.Pod) bool { return !r.Runs(pod) || revision.PodEnded(pod) })
}

// ungatedPods returns the canary's pods that no readiness gate can hold back.
func (p *pass) ungatedPods() []*corev1.Pod {
	return slices.DeleteFunc(p.podsOf(p.canary), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || revision.HasReadinessGate(pod) })
}

// holdsPodsBack reports whether the canary has a healthy pod that is not Ready.
func (p *pass) holdsPodsBack() bool {
	return len(traffic.HealthyPods(p.canary, p.Pods)) > len(traffic.ReadyPods(p.canary, p.Pods))
}

// labelsPods reports whether the canary's pods need the endpoint label.
func (p *pass) labelsPods() bool { return p.answer.Steers() && p.answer.UsesGate }

// publishesUnready reports whether the canary's own Service has to lead to pods that are not Ready.
func (p *pass) publishesUnready() bool {
	return p.labelsPods() && (p.canary.Gated() || p.answer.Steered == nil || p.holdsPodsBack())
}

// isSelectedByLabel reports whether a Service of the namespace selects this value of the endpoint label.
func (p *pass) isSelectedByLabel(value string) bool {
	return slices.ContainsFunc(p.cache.ServicesIn(p.key.Namespace), func(service *corev1.Service) bool { return service.Spec.Selector[revision.EndpointLabel] == value })
}

// endpointLabelFor returns the value of the label that a pod should have, or "". Its revision has this many healthy pods.
func (p *pass) endpointLabelFor(r *revision.Revision, pod *corev1.Pod, healthy int) string {
	present, terminating := pod.Labels[revision.EndpointLabel], pod.DeletionTimestamp != nil
	if r == p.canary && p.labelsPods() {
		// The last pod answers while it terminates, until the routes have stopped sending requests to it.
		lastOne := terminating && healthy == 0 && present != ""
		if revision.PodHealthy(pod) || lastOne || !p.publishesUnready() && !terminating {
			return r.Name
		}
		return ""
	}
	// A Service that cannot be handed back has to lead to the pods that serve now.
	if at := slices.IndexFunc(p.stuck, func(u *userObject) bool { return u.isPinnedBy(revision.EndpointLabel) }); at >= 0 && !r.Gated() && !terminating {
		return p.stuck[at].record.Revision
	}
	if present != "" && (terminating || p.isSelectedByLabel(present)) {
		return present
	}
	return ""
}

func (p *pass) setEndpointLabel(ctx context.Context, pod *corev1.Pod, value string) error {
	switch {
	case pod.Labels[revision.EndpointLabel] == value:
		return nil
	case value == "":
		return p.patchPod(ctx, pod, fmt.Sprintf(`{"metadata":{"uid":%q,"labels":{%q:null}}}`, pod.UID, revision.EndpointLabel))
	}
	// A pod whose probe flaps may have to wait for its label. It never waits to lose it.
	return p.executor.Budget.Do(writebudget.Write{Namespace: pod.Namespace, Object: pod.UID, Bytes: typicalPodBytes}, func() error {
		return p.patchPod(ctx, pod, fmt.Sprintf(`{"metadata":{"uid":%q,"labels":{%q:%q}}}`, pod.UID, revision.EndpointLabel, value))
	})
}

func (p *pass) setGate(ctx context.Context, pod *corev1.Pod, open bool) error {
	switch isOpen := revision.PodCondition(pod, revision.ReadinessGate).Status == corev1.ConditionTrue; {
	case open && !isOpen:
		return p.setCondition(ctx, pod, revision.ReadinessGate, corev1.ConditionTrue)
	case isOpen && !open:
		return p.setCondition(ctx, pod, revision.ReadinessGate, corev1.ConditionFalse)
	case !open && revision.PodHealthy(pod) && p.cluster.NodeIsLost(pod.Spec.NodeName):
		// The node controller only sets Ready to False, which a gated pod has already. A kubelet that returns corrects this.
		return p.setCondition(ctx, pod, corev1.ContainersReady, corev1.ConditionFalse)
	}
	return nil
}

func (p *pass) setCondition(ctx context.Context, pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) error {
	const patch = `{"metadata":{"uid":%q},"status":{"conditions":[{"type":%q,"status":%q,"lastTransitionTime":%q}]}}`
	return p.patchPod(ctx, pod, fmt.Sprintf(patch, pod.UID, kind, status, p.Now.UTC().Format(time.RFC3339)), "status")
}

func (p *pass) patchPod(ctx context.Context, pod *corev1.Pod, patch string, subresources ...string) error {
	_, err := p.executor.Host.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: fieldManager}, subresources...)
	if apierror.IsRefusal(err) && p.canary != nil {
		p.answer.WaitsFor = revision.OneLine(fmt.Sprintf("the pod %s cannot be updated: %v", pod.Name, err))
	}
	return apierror.IgnoreNotFound(err)
}
