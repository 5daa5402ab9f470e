package traffic

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestRestoredPreviewGetsNoTrafficForBeingReadyFirst(t *testing.T) {
	started, config := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fixture.Config("web")
	serving, preview := fixture.Revision(config, 1, revision.Complete, 1), fixture.Revision(config, 2, revision.Running, 1)
	serving.CreationTimestamp = metav1.NewTime(started.Add(24 * time.Hour))
	preview.SetState(revision.State{Start: revision.Start{StartedAt: started}, Requests: revision.Requests{Traffic: &revision.Traffic{Asked: new(0)}}})
	ready := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: preview.UID, Controller: new(true)}}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	if aim := AimOf(preview, revision.List{serving, preview}, []*corev1.Pod{ready}); aim.Percent != 0 || aim.Stable != serving || !aim.CanaryServes {
		t.Errorf("got %+v", aim)
	}
}
