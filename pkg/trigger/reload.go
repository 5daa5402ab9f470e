package trigger

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// Reloads reports whether the config asks for a rollout when one of its sources changes.
func Reloads(config *appsv1.DeploymentConfig) bool {
	return config.Annotations[extension.ReloadAnnotation] == "true"
}

// reloadState is the value of ReloadStateAnnotation.
type reloadState struct {
	// Key identifies the server key that made the digests. Digests of different keys cannot be compared.
	Key     string                 `json:"key"`
	Sources map[string]sourceState `json:"sources"`
}

type sourceState struct {
	// Digest covers all keys of the object, and is empty until the object has been seen. It is needed where Used cannot
	// be compared: release 0.1 stored none, and the template may have come to use other keys.
	Digest string `json:"digest,omitempty"`
	// Used covers the keys that the template uses, and is empty if it uses all.
	Used string `json:"used,omitempty"`
	// ChangedAt is the latest version at the time of the change. Any later rollout has the new data.
	ChangedAt int64 `json:"changedAt,omitempty"`
}

func reloadStateOf(config *appsv1.DeploymentConfig) reloadState {
	var state reloadState
	if json.Unmarshal([]byte(config.Annotations[extension.ReloadStateAnnotation]), &state) != nil {
		return reloadState{}
	}
	return state
}

// Observation is the data of a config's sources at one time.
type Observation struct {
	Key string
	// Digests has an empty value for an object that does not exist.
	Digests map[references.Object]string
	// UsedDigests covers only the keys in use. It is set for the objects that exist and that references.UsedKeys lists.
	UsedDigests map[references.Object]string
	// Version is the config's latest version when the data was first seen to differ.
	Version int64
}

// RecordSources stores an observation in the config's annotation, and reports whether it has a change that the pods have missed.
func RecordSources(config *appsv1.DeploymentConfig, seen Observation) (changed bool) {
	if !Reloads(config) {
		annotate(config, extension.ReloadStateAnnotation, "")
		return false
	}
	before, next := reloadStateOf(config), reloadState{Key: seen.Key, Sources: map[string]sourceState{}}
	for source, required := range references.Required(config.Spec.Template) {
		state, known := before.Sources[source.String()]
		digest, observed := seen.Digests[source]
		used := seen.UsedDigests[source]
		switch {
		case !observed && !known:
			continue
		case !known || before.Key != seen.Key:
		case digest == "":
			// A deletion starts no rollout: new pods could not start, and the object is often about to be recreated.
			digest, used = state.Digest, state.Used
		case digest == state.Digest || used != "" && used == state.Used:
		case state.Digest == "" && required:
			// The pods that waited for it start by themselves.
		default:
			state.ChangedAt, changed = max(seen.Version, state.ChangedAt), true
		}
		state.Digest, state.Used = digest, used
		next.Sources[source.String()] = state
	}
	encoded, err := json.Marshal(next)
	utilruntime.Must(err) // Strings and numbers always encode.
	annotate(config, extension.ReloadStateAnnotation, string(encoded))
	return changed
}

// KeepReloadState copies the stored annotation into a user's update, which may not change it.
func KeepReloadState(config, old *appsv1.DeploymentConfig) {
	annotate(config, extension.ReloadStateAnnotation, old.Annotations[extension.ReloadStateAnnotation])
}

// changedSources lists the sources whose data is newer than the latest rollout.
func changedSources(config *appsv1.DeploymentConfig) []string {
	if !Reloads(config) {
		return nil
	}
	var changed []string
	for source, state := range reloadStateOf(config).Sources {
		if state.ChangedAt > 0 && state.ChangedAt == config.Status.LatestVersion {
			changed = append(changed, source)
		}
	}
	slices.Sort(changed)
	return changed
}

// ChangedSince lists the sources that have changed since an earlier revision's config was stored, and have not changed back.
// Changes are recorded only for a config with the reload annotation.
func ChangedSince(config, earlier *appsv1.DeploymentConfig) (changed []references.Object) {
	now, then := reloadStateOf(config), reloadStateOf(earlier)
	for source := range references.Required(config.Spec.Template) {
		is, was := now.Sources[source.String()], then.Sources[source.String()]
		restored := now.Key == then.Key && (is.Digest == was.Digest || is.Used != "" && is.Used == was.Used)
		if is.ChangedAt >= earlier.Status.LatestVersion && !restored {
			changed = append(changed, source)
		}
	}
	return changed
}

// RestartedAtAnnotation is the one that `kubectl rollout restart` sets.
const RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// Restart changes the template so that its pods are replaced, and nothing else.
func Restart(config *appsv1.DeploymentConfig, now time.Time) {
	metav1.SetMetaDataAnnotation(&config.Spec.Template.ObjectMeta, RestartedAtAnnotation, now.Format(time.RFC3339Nano))
}
