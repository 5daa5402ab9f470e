package rollout

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestBacklogged(t *testing.T) {
	withPod := func(status corev1.PodStatus) func(*stand) {
		return func(s *stand) { s.Pods[0].Status, s.Revisions[0].Status.ReadyReplicas = status, 0 }
	}
	for name, test := range map[string]struct {
		act  func(*stand)
		want bool
	}{
		"at rest":                  {func(*stand) {}, false},
		"a size not yet seen":      {func(s *stand) { s.Revisions[1].Generation++ }, true},
		"a pod not yet counted":    {func(s *stand) { s.Revisions[1].SetSize(1) }, true},
		"ready, not yet counted":   {func(s *stand) { s.Revisions[0].Status.ReadyReplicas = 0 }, true},
		"a pod nobody has seen":    {withPod(corev1.PodStatus{Phase: corev1.PodPending}), true},
		"a pod its node refused":   {withPod(corev1.PodStatus{Phase: corev1.PodFailed}), false},
		"a pod that starts slowly": {withPod(corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled}}}), false},
		"pods that a quota refuses": {func(s *stand) {
			s.Revisions[1].SetSize(1)
			s.Revisions[1].Status.Conditions = []corev1.ReplicationControllerCondition{{Type: corev1.ReplicationControllerReplicaFailure, Status: corev1.ConditionTrue}}
		}, false},
	} {
		s := newStand()
		s.Revisions[0].Status.ReadyReplicas = 1
		if test.act(s); Backlogged(s.Input) != test.want {
			t.Errorf("%s: got %t, want %t", name, !test.want, test.want)
		}
	}
}

func TestACrowdHoldsOnlyTheStart(t *testing.T) {
	s := newStand(fixture.Replicas(2), fixture.Bounds("1", "0"))
	s.LacksStartSlot = true
	s.edit(fixture.Replicas(3))
	s.Now = s.Now.Add(24 * time.Hour)
	if s.play(); !slices.Equal(s.lines, []string{"web-1=3"}) || !AwaitsStart(s.Input) {
		t.Fatalf("it should only follow the scale, and did %v", s.lines)
	}
	s.LacksStartSlot = false
	for _, step := range Plan(s.Input, podspec.DeployerSettings{}).Actions {
		s.take(step)
	}
	s.runPods()
	s.LacksStartSlot = true
	if s.play(); s.Revisions.Newest().Phase() != revision.Complete {
		t.Errorf("once started it should complete, and did %v", s.lines)
	}
}
