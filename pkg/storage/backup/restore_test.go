package backup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestMerge(t *testing.T) {
	type config = appsv1.DeploymentConfig
	at := func(version int64, reason string) fixture.Edit {
		return func(c *config) {
			c.Status.LatestVersion = version
			c.Status.SetCondition(appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Reason: reason}, time.Time{})
		}
	}
	idle := fixture.Config("web", func(c *config) { c.UID, c.Generation = "uid", 3 })
	rolledOut := fixture.With(idle, at(2, appsv1.ReasonRevisionAvailable))
	edited := func(c *config) { c.Spec.Replicas, c.Spec.MinReadySeconds, c.Generation = 5, 9, 7 }
	deleting := func(c *config) { c.DeletionTimestamp = &metav1.Time{} }

	for name, c := range map[string]struct {
		saved, live  *config
		otherCluster bool
		want         string
	}{
		"missing, never rolled out":   {saved: idle, want: "generation 3, 1 replicas, minReady 0"},
		"missing in another cluster":  {saved: rolledOut, otherCluster: true, want: "generation 3, 1 replicas, minReady 0"},
		"deleted since":               {saved: rolledOut, want: "deleted after the backup"},
		"unchanged":                   {saved: rolledOut, live: rolledOut, want: "generation 3, 1 replicas, minReady 0"},
		"edited and scaled since":     {saved: rolledOut, live: fixture.With(rolledOut, edited), want: "generation 8, 5 replicas, minReady 0"},
		"edited, never rolled out":    {saved: idle, live: fixture.With(idle, edited), want: "generation 8, 1 replicas, minReady 0"},
		"rebuilt from an older state": {saved: fixture.With(rolledOut, edited), live: rolledOut, want: "generation 7, 1 replicas, minReady 9"},
		"rolled out since":            {saved: idle, live: rolledOut, want: "rolled out since"},
		"rolling out":                 {saved: rolledOut, live: fixture.With(rolledOut, at(2, appsv1.ReasonRevisionUpdated)), want: "under way"},
		"made anew":                   {saved: idle, live: fixture.With(idle, func(c *config) { c.UID = "new" }), want: "another config"},
		"being deleted now":           {saved: idle, live: fixture.With(idle, deleting), want: "is being deleted"},
		"being deleted then":          {saved: fixture.With(idle, deleting), want: "was being deleted"},
	} {
		merged, err := merge(c.saved, c.live, !c.otherCluster)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("generation %d, %d replicas, minReady %d", merged.Generation, merged.Spec.Replicas, merged.Spec.MinReadySeconds)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMergeBringsBackNoOwnerThatMayBeGone(t *testing.T) {
	orphaned := fixture.Config("web")
	owned := fixture.With(orphaned, func(c *appsv1.DeploymentConfig) {
		c.OwnerReferences = []metav1.OwnerReference{{Name: "parent", UID: "parent"}}
	})
	for name, c := range map[string]struct {
		saved, live  *appsv1.DeploymentConfig
		otherCluster bool
		wantOwners   int
	}{
		"orphaned since":             {saved: owned, live: orphaned},
		"adopted since":              {saved: orphaned, live: owned, wantOwners: 1},
		"missing":                    {saved: owned, wantOwners: 1},
		"missing in another cluster": {saved: owned, otherCluster: true},
	} {
		if merged, err := merge(c.saved, c.live, !c.otherCluster); err != nil || len(merged.OwnerReferences) != c.wantOwners {
			t.Errorf("%s: got %v and %v, want %d owners", name, merged, err, c.wantOwners)
		}
	}
}
