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

// TagsAnnotation repeats what each tag points to. Backup tools leave the status out, and a tag's source may have
// moved on or be gone, so only this brings a restored tag back as it was.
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
}

// savedTags is empty for an annotation that is damaged.
func savedTags(s *imagev1.ImageStream) map[string]savedTag {
	saved, text := map[string]savedTag{}, s.Annotations[TagsAnnotation]
	if len(text) > maxTagsBytes || json.Unmarshal([]byte(text), &saved) != nil || saved == nil {
		return map[string]savedTag{}
	}
	return saved
}

func sourceHash(tag *imagev1.TagReference) string {
	if tag == nil || tag.From == nil {
		return ""
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, tag.From.Kind, " ", tag.From.Name, " ", tag.Reference)))
}

// Restored reports whether a tag's image came with a restore. A trigger that has another image keeps that.
func Restored(s *imagev1.ImageStream, tag string) bool {
	return strings.Contains(s.Annotations[TagsAnnotation], `"restored":`) && savedTags(s)[tag].Restored != 0
}

// TakeUp gives the tags of a stream that a user has written the images that its TagsAnnotation names, if it comes from a
// backup. asking are the tags that ask for an image. It returns the names of the restored tags, for SaveTags.
func TakeUp(s, old *imagev1.ImageStream, backedUp imagev1.ImageStreamStatus, asking []*imagev1.TagReference, now time.Time) sets.Set[string] {
	restored, saved, created := sets.New[string](), savedTags(s), old.UID == ""
	if s.Annotations[TagsAnnotation] == old.Annotations[TagsAnnotation] {
		saved = nil
	}
	take := func(name string) {
		if entry := saved[name]; entry.Image != "" && entry.From == sourceHash(Tag(s, name)) && isImage(entry.Image) {
			if history := History(&imagev1.ImageStream{Status: backedUp}, name); created && history != nil {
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
	return restored
}

func isImage(name string) bool {
	_, err := reference.ParseNormalizedNamed(name)
	return err == nil
}

// MarkRestored is for a stream that has come back whole, from a snapshot or with an older store.
func MarkRestored(s *imagev1.ImageStream) { SaveTags(s, s, namesOf(s)) }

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

// SaveTags ends every write, after Settle. A tag stays marked as restored until it is set again or gets another image.
func SaveTags(s, old *imagev1.ImageStream, restored sets.Set[string]) {
	before, saved, room := savedTags(old), map[string]savedTag{}, apivalidation.TotalAnnotationSizeLimitB-len(TagsAnnotation)
	s.Annotations = maps.Clone(s.Annotations)
	delete(s.Annotations, TagsAnnotation)
	for key, value := range s.Annotations {
		room -= len(key) + len(value)
	}
	room = min(room, maxTagsBytes) - len("{}")
	for _, name := range sets.List(namesOf(s)) {
		tag, was := Tag(s, name), before[name]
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
		if restored.Has(name) || was.Restored == generation && (was.Image == entry.Image || was.Image == "") {
			entry.Restored = generation
		}
		if entry.Image == "" && entry.Restored == 0 {
			continue
		}
		if room -= len(encodeTags(map[string]savedTag{name: entry})); room < 0 {
			break
		}
		saved[name] = entry
	}
	if len(saved) > 0 {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, TagsAnnotation, encodeTags(saved))
	}
}

func encodeTags(saved map[string]savedTag) string {
	text, err := json.Marshal(saved)
	utilruntime.Must(err) // Strings and numbers always encode.
	return string(text)
}
