package rollout

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodThatStartsSlowlyIsNoFailure(t *testing.T) {
	for unreadySince, want := range map[time.Duration]string{-time.Second: "", 0: "", time.Minute: "not ready any more"} {
		s := newStand()
		s.Pods[0].Status = corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(start.Add(unreadySince))}},
			ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(start)}}}},
		}
		failure, trouble := Failure(s.Input, s.Revisions[0]), Trouble(s.Input, s.Revisions[0])
		if (failure == "") != (want == "") || !strings.Contains(failure, want) || !strings.Contains(trouble, "not ready") {
			t.Errorf("unready from %s after its start: the failure is %q and the trouble %q", unreadySince, failure, trouble)
		}
	}
}
