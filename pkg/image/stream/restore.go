package stream

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/distribution/reference"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
)

// TagsAnnotation repeats the image of each tag from the status. Backup tools do not restore a status, and the tag's source
// may have changed since, so only this annotation can restore a tag as it was.
const TagsAnnotation = extension.Prefix + "tag-images"

// maxTagsBytes holds some 1,000 tags of usual length. The last ones by name are left out.
const maxTagsBytes = 192 << 10

// savedTag is one tag in TagsAnnotation.
type savedTag struct {
	// Image is empty for a restored tag that has yet to get one.
	Image string `json:"image,omitempty"`
	// From is a hash of the tag's source, so that a manifest whose source was edited does not get the old image.
	From string `json:"from,omitempty"`
	// Restored is the tag's generation if a restore brought it, and it has not been set or moved since.
	Restored int64 `json:"restored,omitempty"`
	// By is the user who moved the tag to that image.
	By string `json:"by,omitempty"`
}

// savedStream is the value of TagsAnnotation.
type savedStream struct {
	// Stream is the NAMESPACE/NAME that it was written on. It tells a restore from a promotion to another namespace.
	Stream string              `json:"stream"`
	Tags   map[string]savedTag `json:"tags"`
}

// savedOn is empty for an annotation that is damaged.
func savedOn(s *imagev1.ImageStream) (saved savedStream) {
	if text := s.Annotations[TagsAnnotation]; len(text) > maxTagsBytes || json.Unmarshal([]byte(text), &saved) != nil {
		return savedStream{}
	}
	return saved
}

func (s savedStream) encode() string {
	text, err := json.Marshal(s)
	utilruntime.Must(err) // Strings and numbers always encode.
	return string(text)
}

func sourceHash(tag *imagev1.TagReference) string {
	if tag == nil || tag.From == nil {
		return ""
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, tag.From.Kind, " ", tag.From.Name, " ", tag.Reference)))
}

// Restored reports whether a tag's image came with a restore. Triggers do not roll such an image out.
func Restored(s *imagev1.ImageStream, tag string) bool {
	return strings.Contains(s.Annotations[TagsAnnotation], `"restored":`) && savedOn(s).Tags[tag].Restored != 0
}

// TakeUp sets the tags of a stream that comes from a backup to the images in its TagsAnnotation, and returns their names for SaveTags.
// sent is the stream as the user sent it, and asking is the result of Request.
func TakeUp(s, old, sent *imagev1.ImageStream, asking []*imagev1.TagReference, now time.Time) sets.Set[string] {
	restored, backedUp, created := sets.New[string](), savedOn(sent), old.UID == ""
	saved := backedUp.Tags
	if sent.Annotations[TagsAnnotation] == old.Annotations[TagsAnnotation] || backedUp.Stream != KeyOf(s).String() && !restore.Labelled(sent) {
		saved = nil
	}
	take := func(name string) {
		if entry := saved[name]; entry.Image != "" && entry.From == sourceHash(Tag(s, name)) && isImage(entry.Image) {
			if history := History(sent, name); created && history != nil {
				ensureHistory(s, name).Items = history.Items
			}
			Record(s, name, entry.Image, now)
			restored.Insert(name)
		}
	}
	for _, tag := range asking {
		take(tag.Name)
		// A backup of release 0.2 has no such annotation, so the tag's source has to be asked again.
		if created && len(saved) == 0 && restore.Labelled(s) {
			restored.Insert(tag.Name)
		}
	}
	for _, name := range sets.List(sets.KeySet(saved)) {
		// The tags of spec.dockerImageRepository are only in the status.
		if created && Tag(s, name) == nil && IsTag(name) && len(s.Status.Tags) < MaxTags {
			take(name)
		}
	}
	// Without this, the repository would be imported again.
	if imported := sent.Annotations[RepositoryAnnotation]; created && len(saved) > 0 && imported != "" {
		s.Annotations[RepositoryAnnotation] = imported
	}
	return restored
}

func isImage(name string) bool {
	_, err := reference.ParseNormalizedNamed(name)
	return err == nil
}

// MarkRestored marks all tags as restored, for a stream that comes with its status from a backup or an older store.
func MarkRestored(s *imagev1.ImageStream) { SaveTags(s, s, namesOf(s), "") }

func namesOf(s *imagev1.ImageStream) sets.Set[string] {
	names := sets.New[string]()
	for _, tag := range s.Spec.Tags {
		names.Insert(tag.Name)
	}
	for _, history := range s.Status.Tags {
		names.Insert(history.Tag)
	}
	return names
}

// SaveTags updates TagsAnnotation. Call it before every write, after Settle. A tag stays marked as restored until it is set again or its image changes.
// by is the user behind the write, if any.
func SaveTags(s, old *imagev1.ImageStream, restored sets.Set[string], by string) {
	before, saved := savedOn(old).Tags, savedStream{Stream: KeyOf(s).String(), Tags: map[string]savedTag{}}
	s.Annotations = maps.Clone(s.Annotations)
	delete(s.Annotations, TagsAnnotation)
	room := apivalidation.TotalAnnotationSizeLimitB - len(TagsAnnotation)
	for key, value := range s.Annotations {
		room -= len(key) + len(value)
	}
	room = min(room, maxTagsBytes) - len(saved.encode())
	for _, name := range sets.List(namesOf(s)) {
		// An alias is restored along with the tag that it follows, and is set again along with it.
		origin := Origin(s, name)
		entry := saveTag(s, name, before[name], restored.Has(name) || restored.Has(origin))
		if origin != name && before[origin].Restored != 0 && saveTag(s, origin, before[origin], restored.Has(origin)).Restored == 0 {
			entry.Restored = 0
		}
		switch was := Tag(old, origin); {
		case moves(s, old, name) && (by != "" || was == nil || !Pending(old, was)):
			entry.By = by
		default: // An import that finishes a user's request leaves that user on record.
			entry.By = before[name].By
		}
		if entry.Image == "" && entry.Restored == 0 && entry.By == "" {
			continue
		}
		if room -= len(savedStream{Tags: map[string]savedTag{name: entry}}.encode()) - len(`{"stream":"","tags":{}`); room < 0 {
			break
		}
		saved.Tags[name] = entry
	}
	if len(saved.Tags) > 0 {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, TagsAnnotation, saved.encode())
	}
}

func saveTag(s *imagev1.ImageStream, name string, was savedTag, restored bool) savedTag {
	tag := Tag(s, name)
	entry, generation := savedTag{From: sourceHash(tag)}, int64(1)
	if tag != nil {
		generation = max(ptr.Deref(tag.Generation, 0), 1)
	}
	if latest := Latest(s, name); latest != nil {
		entry.Image = latest.DockerImageReference
	}
	// A tag that waits for its new source still has the image of the old one.
	if tag != nil && Pending(s, tag) && entry.Image != "" {
		entry.From, entry.Restored = was.From, was.Restored
	}
	if restored || was.Restored == generation && (was.Image == entry.Image || was.Image == "") {
		entry.Restored = generation
	}
	return entry
}
