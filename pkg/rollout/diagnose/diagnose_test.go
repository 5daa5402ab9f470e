package diagnose

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestAPodThatStartsSlowlyIsNoFailure(t *testing.T) {
	start, r := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fixture.Revision(fixture.Config("web"), 1, revision.Complete, 1)
	for unreadySince, want := range map[time.Duration]string{-time.Second: "", 0: "", time.Minute: "not ready any more"} {
		s := Workload{Pods: []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: r.UID, Controller: new(true)}}}}}}
		s.Pods[0].Status = corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(start.Add(unreadySince))}},
			ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(start)}}}},
		}
		failure, unavailable := s.WhyFailing(r), s.WhyUnavailable(r)
		if (failure == "") != (want == "") || !strings.Contains(failure, want) || !strings.Contains(unavailable, "not ready") {
			t.Errorf("unready from %s after its start: it fails for %q and is unavailable for %q", unreadySince, failure, unavailable)
		}
	}
}
