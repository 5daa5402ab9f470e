package stream

import (
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

// Moved lists the tags to which a write gives another image, or that it has ask for one.
func Moved(s, old *imagev1.ImageStream) (moved []Reference) {
	for _, name := range sets.List(namesOf(s)) {
		if moves(s, old, name) {
			moved = append(moved, Reference{Stream: KeyOf(s), Tag: name})
		}
	}
	return moved
}

func moves(s, old *imagev1.ImageStream, name string) bool {
	imageOf := func(s *imagev1.ImageStream) string {
		return ptr.Deref(Latest(s, name), imagev1.TagEvent{}).DockerImageReference
	}
	origin := Origin(s, name)
	tag, before := Tag(s, origin), Tag(old, origin)
	return imageOf(s) != imageOf(old) || tag != nil && Pending(s, tag) && (before == nil || !ptr.Equal(tag.Generation, before.Generation))
}

// MovedBy returns the user who gave a tag its image. It is empty after a scheduled import or a hook.
func MovedBy(s *imagev1.ImageStream, tag string) string { return savedOn(s).Tags[tag].By }
