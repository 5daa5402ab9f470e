package simulation

import (
	"encoding/json"
	"slices"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/snapshot"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// createConfig picks a strategy, which the config then keeps, so that its bounds are known at every step.
func (w *world) createConfig() {
	edits, points := []fixture.Edit{fixture.Recreate}, []string{"pre", "mid", "post"}
	if !w.chance(3) {
		edits, points = []fixture.Edit{fixture.Bounds(pick(w, "0", "1", "25%", "100%"), pick(w, "0", "1", "50%"))}, []string{"pre", "post"}
		if w.chance(4) {
			edits = append(edits, fixture.Annotated(extension.PauseAtAnnotation, pick(w, "1", "50%")))
		}
	}
	for _, point := range points {
		if w.chance(3) {
			edits = append(edits, fixture.Hook(point, pick[appsv1.LifecycleHookFailurePolicy](w, "Abort", "Retry", "Ignore"), "true"))
		}
	}
	config := fixture.Config(key.Name, append(edits, fixture.Replicas(w.random.Int32N(5)), fixture.Timeout(60),
		fixture.Annotated(extension.ExecutorAnnotation, pick(w, "controller", "controller", "pod")))...)
	config.Spec.RevisionHistoryLimit = new(w.random.Int32N(3))
	if w.traced {
		strategy, _ := json.Marshal(config.Spec.Strategy)
		w.note("user: creates %d replicas, %v, %s", config.Spec.Replicas, config.Annotations, strategy)
	}
	w.storeConfig(config)
}

func (w *world) editConfig(what string, edits ...fixture.Edit) {
	next := fixture.With(w.config, edits...)
	next.Generation++
	w.note("user: %s; %d replicas, paused %t, image %s", what, next.Spec.Replicas, next.Spec.Paused, next.Spec.Container("app").Image)
	w.storeConfig(next)
}

func (w *world) actAsUser() {
	revisions := w.revisions()
	latest := revisions.Get(w.config.Status.LatestVersion)
	switch action := w.random.IntN(12); {
	case action < 2:
		w.editConfig("scale", fixture.Replicas(w.random.Int32N(6)))
	case action < 4 && (w.config.Spec.Paused || w.chance(2)):
		w.editConfig("pause or resume", fixture.Paused(!w.config.Spec.Paused))
	case action < 7 && latest != nil && latest.Phase() == revision.Failed:
		w.retry(latest.Copy())
	case action < 6 && latest != nil && latest.Phase().Active():
		w.note("user: cancels %s", latest.Name)
		latest = latest.Copy()
		latest.Cancel(revision.ReasonCancelled)
		w.storeController(*latest.ReplicationController, false)
	case action == 7 && len(revisions) > 1:
		earlier, err := revisions[len(revisions)-2].Config()
		utilruntime.Must(err)
		w.editConfig("undo", func(c *appsv1.DeploymentConfig) { c.Spec.Template = earlier.Spec.Template; c.Status.LatestVersion++ })
	case action == 8 && w.chance(2):
		w.note("user: deletes the config")
		w.stamp(snapshot.Config, new(*w.config), true)
		w.createConfig()
	default:
		w.editConfig("edit", fixture.Version(w.version), fixture.Image(pick(w, fixture.ImageV1, fixture.ImageV2, fixture.ImageBroken)))
	}
}

// retry is the subresource's, or oc's, which deletes the pods itself.
func (w *world) retry(r *revision.Revision) {
	w.note("user: retries %s", r.Name)
	if w.chance(2) {
		for _, pod := range slices.Clone(w.pods) {
			if r.HasHelper(pod) {
				w.terminate(pod)
			}
		}
	}
	r.SetPhase(revision.New)
	r.Uncancel()
	w.tries[r.UID]++
	w.storeController(*r.ReplicationController, false)
}
