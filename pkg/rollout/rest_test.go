package rollout

import (
	"testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestAtRestOnlyWhileNothingIsToDo(t *testing.T) {
	for name, disturb := range map[string]func(*stand){
		"scaled":              func(s *stand) { s.edit(fixture.Replicas(3)) },
		"new minReadySeconds": func(s *stand) { s.edit(fixture.MinReady(5)) },
		"an old one has pods": func(s *stand) { s.Revisions[0].Spec.Replicas = new(int32(1)) },
		"a late cancel":       func(s *stand) { s.Revisions[1].Cancel(revision.ReasonCancelled) },
		"a new revision":      func(s *stand) { s.Revisions = append(s.Revisions, fixture.Revision(s.Config, 3, revision.New, 0)) },
	} {
		s := newStand(fixture.Replicas(2))
		if s.play(); !AtRest(s.Config, s.Revisions) {
			t.Fatalf("not at rest after %v", s.lines)
		}
		disturb(s)
		s.runPods()
		if steps := Plan(s.Input, podspec.DeployerSettings{}).Actions; len(steps) == 0 || AtRest(s.Config, s.Revisions) {
			t.Errorf("%s: the plan has %d steps, and at rest is %t", name, len(steps), AtRest(s.Config, s.Revisions))
		}
	}
}
