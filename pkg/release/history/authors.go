package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// maxAuthors bounds the annotation. Those who changed the config longest ago give way.
const maxAuthors = 50

// notedAuthors maps each user to the first revision that can have their last change.
func notedAuthors(config *appsv1.DeploymentConfig) map[string]int64 {
	noted := map[string]int64{}
	if json.Unmarshal([]byte(config.Annotations[extension.AuthorsAnnotation]), &noted) != nil {
		return map[string]int64{}
	}
	return noted
}

// KeepAuthors gives a new form of the config the stored authors, whatever that form says.
func KeepAuthors(config, old *appsv1.DeploymentConfig) {
	delete(config.Annotations, extension.AuthorsAnnotation)
	if text, noted := old.Annotations[extension.AuthorsAnnotation]; noted {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.AuthorsAnnotation, text)
	}
}

// NoteAuthor records a user who changes what the next rollout does. An entry names only the last of them.
func NoteAuthor(config, old *appsv1.DeploymentConfig, user string) {
	if !rollOutAlike(config, old) {
		addAuthor(config, notedAuthors(old), user, old)
	}
}

// NoteTagger records the user who moved the tag whose image a trigger is putting into the config.
func NoteTagger(config *appsv1.DeploymentConfig, user string) {
	addAuthor(config, notedAuthors(config), user, config)
}

func rollOutAlike(a, b *appsv1.DeploymentConfig) bool {
	return revision.SameTemplate(a, b) && equality.Semantic.DeepEqual(a.Spec.Strategy, b.Spec.Strategy) &&
		equality.Semantic.DeepEqual(a.Spec.Triggers, b.Spec.Triggers) && a.Annotations[extension.ReleaseAnnotation] == b.Annotations[extension.ReleaseAnnotation]
}

func addAuthor(config *appsv1.DeploymentConfig, noted map[string]int64, user string, old *appsv1.DeploymentConfig) {
	serving := stored(old).servingBefore(math.MaxInt64).Revision
	maps.DeleteFunc(noted, func(_ string, number int64) bool { return number <= serving })
	noted[userText(user)] = old.Status.LatestVersion + 1
	storeAuthors(config, noted)
}

// storeAuthors replaces the config's annotations, so it is safe on a shallow copy.
func storeAuthors(config *appsv1.DeploymentConfig, noted map[string]int64) {
	for len(noted) > maxAuthors {
		delete(noted, slices.MinFunc(slices.Sorted(maps.Keys(noted)), func(a, b string) int { return cmp.Compare(noted[a], noted[b]) }))
	}
	encoded, err := json.Marshal(noted)
	utilruntime.Must(err) // Strings and numbers encode.
	config.Annotations = labels.Merge(config.Annotations, labels.Set{extension.AuthorsAnnotation: string(encoded)})
}

// Renumber is for a new config that has adopted revisions. Who created it was noted for revision 1, but what they
// have changed rolls out after the newest revision. It replaces the config's annotations, so it is safe on a shallow copy.
func Renumber(config *appsv1.DeploymentConfig, newest *revision.Revision) {
	if config.Status.LatestVersion > 0 {
		return
	}
	was, readable := versionOf(newest)
	if !readable {
		return
	}
	// A blank image is no change, since the trigger may fill in the one that runs.
	if creation := change.Of(config); !revision.SameTemplate(config, was.config) && trigger.MissingImage(config) == nil {
		config.Annotations, creation.Revision = maps.Clone(config.Annotations), newest.Number+1
		creation.NoteOn(config)
	}
	creators, noted := notedAuthors(config), notedAuthors(was.config)
	if len(creators) == 0 {
		return // No policy selects it.
	}
	if !rollOutAlike(config, was.config) {
		for user := range creators {
			noted[user] = newest.Number + 1
		}
	}
	storeAuthors(config, noted)
}

// authors returns everyone who has changed the config, or asked for a revision, since the serving revision.
func (h History) authors(config *appsv1.DeploymentConfig) sets.Set[string] {
	authors, serving := sets.New[string](), h.servingBefore(math.MaxInt64).Revision
	for user, number := range notedAuthors(config) {
		if number > serving {
			authors.Insert(user)
		}
	}
	for _, entry := range h {
		if entry.Revision > serving && entry.By != "" {
			authors.Insert(userText(entry.By))
		}
	}
	return authors
}
