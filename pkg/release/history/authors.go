package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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
	if revision.SameTemplate(config, old) && equality.Semantic.DeepEqual(config.Spec.Strategy, old.Spec.Strategy) &&
		equality.Semantic.DeepEqual(config.Spec.Triggers, old.Spec.Triggers) && config.Annotations[extension.ReleaseAnnotation] == old.Annotations[extension.ReleaseAnnotation] {
		return
	}
	noted, serving := notedAuthors(old), stored(old).servingBefore(math.MaxInt64).Revision
	maps.DeleteFunc(noted, func(_ string, number int64) bool { return number <= serving })
	if len(noted) >= maxAuthors {
		delete(noted, slices.MinFunc(slices.Sorted(maps.Keys(noted)), func(a, b string) int { return cmp.Compare(noted[a], noted[b]) }))
	}
	noted[userText(user)] = old.Status.LatestVersion + 1
	encoded, err := json.Marshal(noted)
	utilruntime.Must(err) // Strings and numbers encode.
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.AuthorsAnnotation, string(encoded))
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
