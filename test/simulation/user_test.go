package simulation

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// timeout is the default timeoutSeconds, which every config here has.
const timeout = 600 * time.Second

// author makes every change.
const author = "author"

func (w *world) createConfig() {
	edits := []fixture.Edit{
		w.pickStrategy(), fixture.Replicas(w.random.Int32N(5)), fixture.Annotated(extension.ExecutorAnnotation, pick(w, "controller", "controller", "pod")),
	}
	if w.steps == "" && !w.hasRequiredPlan() && w.chance(3) {
		edits = append(edits, fixture.Annotated(extension.PauseAtAnnotation, pick(w, "1", "50%")))
	}
	config := fixture.Config(key.Name, edits...)
	config.Spec.RevisionHistoryLimit, config.Spec.Test = new(w.random.Int32N(3)), w.chance(10)
	w.alwaysRecreate, w.approvalRules = true, newApprovalRules()
	history.Reset(config)
	w.storeEdit("creates the config", config)
}

func (w *world) pickStrategy() fixture.Edit {
	var edits []fixture.Edit
	points, custom := []string{"pre", "post"}, w.chance(12)
	if w.chance(3) && (w.steps == "" || w.chance(3)) {
		edits, points = append(edits, fixture.Recreate), []string{"pre", "mid", "post"}
	} else {
		edits = append(edits, fixture.Bounds(pick(w, "0", "1", "25%", "100%"), pick(w, "0", "1", "50%")))
	}
	for _, point := range points {
		if w.chance(3) {
			edits = append(edits, fixture.Hook(point, pick[appsv1.LifecycleHookFailurePolicy](w, "Abort", "Retry", "Ignore"), "true"))
		}
	}
	strategy := fixture.Config(key.Name, edits...).Spec.Strategy
	if custom {
		strategy = appsv1.DeploymentStrategy{Type: appsv1.DeploymentStrategyTypeCustom}
	}
	if custom || w.chance(8) {
		strategy.CustomParams = &appsv1.CustomDeploymentStrategyParams{Command: pick(w, scripts...)}
	}
	return func(c *appsv1.DeploymentConfig) { c.Spec.Strategy = strategy }
}

// A script is the --until of each of its calls of openshift-deploy.
var scripts = [][]string{{""}, {"pre", ""}, {"50%", ""}, {"start", "mid", "100%", ""}}

func scriptOf(deployer *corev1.Pod) []string {
	if command := deployer.Spec.Containers[len(deployer.Spec.Containers)-1].Command; command[0] != "openshift-deploy" {
		return command
	}
	return scripts[0]
}

func (w *world) editConfig(what string, edits ...fixture.Edit) {
	next := fixture.With(w.config, edits...)
	next.Generation++
	if newest := w.revisions().Newest(); newest != nil && w.config.Spec.Paused && !next.Spec.Paused {
		if state, _ := newest.State(); state.Gate != nil || w.pausedByGate {
			w.attempts[newest.UID].approved = true
		}
		w.pausedByGate = false
	}
	w.storeEdit(what, next)
}

func (w *world) storeEdit(what string, config *appsv1.DeploymentConfig) {
	if w.annotate(config); w.config != nil && config.Spec.Replicas != w.config.Spec.Replicas {
		w.disturbedAt = w.clock.Now()
	}
	if w.rules != nil {
		history.NoteAuthor(config, cmp.Or(w.config, &appsv1.DeploymentConfig{}), author)
		if noted := change.Of(config); w.config != nil && config.Status.LatestVersion > w.config.Status.LatestVersion {
			noted.Revision, noted.By = config.Status.LatestVersion, author
			noted.NoteOn(config)
		}
	}
	if w.traced {
		spec := config.Spec
		strategy, _ := json.Marshal(spec.Strategy)
		w.note("user: %s; %d replicas, paused %t, test %t, %s, %q, %s", what, spec.Replicas, spec.Paused, spec.Test, spec.Container("app").Image, config.Annotations, strategy)
	}
	w.alwaysRecreate = w.alwaysRecreate && config.Spec.Strategy.Type == appsv1.DeploymentStrategyTypeRecreate
	w.storeConfig(config)
}

func (w *world) actAsUser() {
	revisions := w.revisions()
	latest := revisions.Get(w.config.Status.LatestVersion)
	switch {
	case w.hasCopies && w.chance(2):
		w.editSettings()
	case w.hasTraffic && w.chance(8):
		w.applyNetwork()
	case w.rules != nil && w.chance(3):
		w.declareFreeze()
	}
	switch action := w.random.IntN(14); {
	case w.rules != nil && latest != nil && w.chance(8):
		w.override(latest)
	case (w.steps != "" || w.rules != nil) && w.chance(3):
		w.tryShortcut(revisions, latest)
	case w.waitsBeforeStart() && w.chance(2):
		w.approve(latest, w.chance(4))
		w.approve(latest, false)
	case latest != nil && steps.Of(latest).Options.Steps && latest.Phase().Active() && w.chance(3):
		w.approve(latest, w.chance(4))
	case action < 2:
		w.editConfig("scales", fixture.Replicas(w.random.Int32N(6)))
	case action < 4 && (w.config.Spec.Paused || w.chance(2)):
		w.editConfig("pauses or resumes", fixture.Paused(!w.config.Spec.Paused))
	case action < 7 && latest != nil && latest.Phase() == revision.Failed:
		w.retry(latest.Copy())
	case action < 6 && latest != nil && latest.Phase().Active():
		w.cancel(latest)
	case action == 7 && len(revisions) > 1:
		earlier, now := w.attempts[revisions[len(revisions)-2].UID].config, w.chance(3)
		w.editConfig("undoes", func(c *appsv1.DeploymentConfig) {
			c.Spec.Template, c.Spec.Selector = earlier.Spec.Template, earlier.Spec.Selector
			c.Status.LatestVersion++
			c.Spec.Paused = c.Spec.Paused && !now
			change.Change{Revision: c.Status.LatestVersion, BackTo: earlier.Status.LatestVersion, Now: now, MayApprove: w.chance(2)}.NoteOn(c)
		})
	case action == 8 && w.chance(2):
		w.deleteConfig()
		w.createConfig()
	case action == 9:
		w.editConfig("scales to zero", fixture.Replicas(0))
		w.pass(w.random.IntN(60))
		w.editConfig("scales from zero", fixture.Replicas(1+w.random.Int32N(5)))
	default:
		w.editTemplate()
	}
}

// deleteConfig sometimes fails to lift the protection, as the API does when the cluster refuses.
func (w *world) deleteConfig() {
	lifts := w.chance(2)
	if w.note("user: deletes the config; its dependents stay protected: %t", !lifts); lifts {
		for _, r := range w.revisions() {
			r = r.Copy()
			ownership.Unprotect(r, w.config, w.clock.Now())
			w.storeController(*r.ReplicationController, false)
		}
		w.configMaps = slices.DeleteFunc(w.configMaps, func(content *configcopy.Content) bool { return content.Name != settings })
	}
	w.stamp(cache.Config, new(*w.config), true)
}

func (w *world) cancel(r *revision.Revision) {
	w.note("user: cancels %s", r.Name)
	r = r.Copy()
	r.Cancel(revision.ReasonCancelled)
	w.attempts[r.UID].excused = true
	w.storeController(*r.ReplicationController, false)
}

func (w *world) editTemplate() {
	edits := []fixture.Edit{
		fixture.Version(w.version), fixture.Image(pick(w, fixture.ImageV1, fixture.ImageV2, imageWrong, fixture.ImageV2, fixture.ImageBroken, imageCrashing)),
		change.Change{Revision: w.config.Status.LatestVersion + 1}.NoteOn,
	}
	if w.chance(5) {
		edits = append(edits, w.pickStrategy())
	}
	if w.chance(8) {
		edits = append(edits, func(c *appsv1.DeploymentConfig) {
			c.Spec.Selector = map[string]string{"release": strconv.Itoa(w.version)}
			c.Spec.Template.Labels = c.Spec.Selector
		})
	}
	if w.chance(6) {
		edits = append(edits, fixture.Replicas(w.random.Int32N(6)))
	}
	w.editConfig("edits", edits...)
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
	w.startAttempt(w.storeController(*r.ReplicationController, false))
}
