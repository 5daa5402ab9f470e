package recovery

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestPlan(t *testing.T) {
	config := fixture.Config("web", fixture.Replicas(2))
	config.UID = "uid"
	stored := func(uid types.UID, version int64, reason string) []*appsv1.DeploymentConfig {
		c := config.DeepCopy()
		c.UID, c.Status.LatestVersion = uid, version
		c.Status.SetCondition(appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Reason: reason}, time.Time{})
		return []*appsv1.DeploymentConfig{c}
	}
	rc := func(number int64, phase revision.Phase, size int32, edits ...func(*revision.Revision)) *corev1.ReplicationController {
		r := fixture.Revision(fixture.With(config, fixture.Version(int(number))), number, phase, size)
		for _, edit := range edits {
			edit(r)
		}
		return r.ReplicationController
	}
	type rcs = []*corev1.ReplicationController
	atGate := func(r *revision.Revision) {
		r.SetState(revision.State{Position: revision.Position{Gate: &revision.GateStop{PausedGeneration: 9}}})
	}

	for name, c := range map[string]struct {
		found observed
		want  string
	}{
		"scaled since its rollout": {observed{Controllers: rcs{rc(2, "Complete", 5), rc(1, "Complete", 0)}}, "put uid v2 x5 template 2"},
		"after a failed rollout":   {observed{Controllers: rcs{rc(1, "Complete", 7), rc(2, "Failed", 0)}}, "put uid v2 x7 template 2"},
		"on its way back":          {observed{Controllers: rcs{rc(1, "Complete", 0), rc(2, "Failed", 2)}}, "put uid v2 x2 template 2"},
		"draining on its way back": {observed{Controllers: rcs{rc(1, "Complete", 0), rc(2, "Failed", 0)}}, "put uid v2 x2 template 2"},
		"stored at 0 after a failed rollout": {
			observed{Stored: []*appsv1.DeploymentConfig{fixture.With(stored("uid", 2, "")[0], fixture.Replicas(0))}, Controllers: rcs{rc(1, "Complete", 0), rc(2, "Failed", 0)}}, "",
		},
		"at a gate": {observed{Controllers: rcs{rc(1, "Complete", 1), rc(2, "Running", 1, atGate)}}, "put uid v2 x2 template 2 paused at 9"},
		"with a damaged annotation": {
			observed{Controllers: rcs{rc(3, "Complete", 4, func(r *revision.Revision) { r.Annotations[revision.EncodedConfigAnnotation] = "?" })}}, "put uid v3 x4 template 3",
		},
		"deleted with its revisions orphaned": {observed{Controllers: rcs{rc(1, "Complete", 2, func(r *revision.Revision) { r.OwnerReferences = nil })}}, ""},
		"being deleted":                       {observed{Controllers: rcs{rc(1, "Complete", 2, func(r *revision.Revision) { r.DeletionTimestamp = &metav1.Time{} })}}, ""},
		"up to date":                          {observed{Stored: stored("uid", 1, ""), Controllers: rcs{rc(1, "Complete", 2)}}, ""},
		"rolled out since the backup":         {observed{Stored: stored("uid", 1, ""), Controllers: rcs{rc(2, "Complete", 2)}}, "remove put uid v2 x2 template 2"},
		"scaled since the backup":             {observed{Stored: stored("uid", 1, ""), Controllers: rcs{rc(1, "Complete", 3)}}, "remove put uid v1 x3 template "},
		"made anew since the backup":          {observed{Stored: stored("old", 5, ""), Controllers: rcs{rc(1, "Complete", 2)}}, "remove put uid v1 x2 template 1"},
		"deleted since the backup":            {observed{Stored: stored("uid", 1, appsv1.ReasonRevisionAvailable), SameCluster: true}, "remove "},
		"never rolled out":                    {observed{Stored: stored("uid", 0, ""), SameCluster: true}, ""},
		"restored into a new cluster":         {observed{Stored: stored("uid", 4, appsv1.ReasonRevisionAvailable)}, ""},
	} {
		got := ""
		for _, change := range plan(c.found) {
			if change.Remove != nil {
				got += "remove "
			}
			if put := change.Put; put != nil {
				got += fmt.Sprintf("put %s v%d x%d template ", put.UID, put.Status.LatestVersion, put.Spec.Replicas)
				for _, variable := range put.Spec.Container("app").Env {
					got += variable.Value
				}
				if put.Spec.Paused {
					got += fmt.Sprint(" paused at ", put.Generation)
				}
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
