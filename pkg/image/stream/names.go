// Package stream holds the logic of image streams, as pure functions: tags, their history and validation.
package stream

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

// DefaultTag is what a name without a tag means.
const DefaultTag = "latest"

// Reference is a tag of a stream, or an image in its history.
type Reference struct {
	Stream types.NamespacedName
	// Only one of these is set. Digest may be the start of one.
	Tag, Digest string
}

func (r Reference) String() string {
	if r.Digest != "" {
		return r.Stream.Name + "@" + r.Digest
	}
	return r.Stream.Name + ":" + r.Tag
}

// Parse reads STREAM, STREAM:TAG or STREAM@DIGEST.
func Parse(namespace, text string) Reference {
	if name, digest, found := strings.Cut(text, "@"); found {
		return Reference{Stream: types.NamespacedName{Namespace: namespace, Name: name}, Digest: digest}
	}
	name, tag, _ := strings.Cut(text, ":")
	return Reference{Stream: types.NamespacedName{Namespace: namespace, Name: name}, Tag: cmp.Or(tag, DefaultTag)}
}

// KeyOf is a stream's namespace and name.
func KeyOf(s *imagev1.ImageStream) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
}

// SourceOf returns the stream tag or image that a tag takes its image from, if any. A name without a stream refers to the tag's own stream.
func SourceOf(s *imagev1.ImageStream, tag *imagev1.TagReference) (Reference, bool) {
	from := tag.From
	if from == nil || from.Kind == imagev1.KindDockerImage {
		return Reference{}, false
	}
	name := from.Name
	if from.Kind == imagev1.KindImageStreamImage && !strings.Contains(name, "@") {
		name = s.Name + "@" + name
	} else if !strings.ContainsAny(name, ":@") {
		name = s.Name + ":" + name
	}
	return Parse(cmp.Or(from.Namespace, s.Namespace), name), true
}

// aliasOf returns the tag of the same stream that this one follows, or "".
func aliasOf(s *imagev1.ImageStream, tag *imagev1.TagReference) string {
	if source, found := SourceOf(s, tag); found && source.Stream == KeyOf(s) {
		return source.Tag
	}
	return ""
}

// Origin follows aliases to the first tag that is not an alias. It returns "" for a cycle.
func Origin(s *imagev1.ImageStream, name string) string {
	for range maxAliases {
		tag := Tag(s, name)
		if tag == nil || aliasOf(s, tag) == "" {
			return name
		}
		name = aliasOf(s, tag)
	}
	return ""
}

// Tag returns the entry of the spec, or nil.
func Tag(s *imagev1.ImageStream, name string) *imagev1.TagReference {
	for i := range s.Spec.Tags {
		if s.Spec.Tags[i].Name == name {
			return &s.Spec.Tags[i]
		}
	}
	return nil
}

// SetTag replaces or adds an entry of the spec.
func SetTag(s *imagev1.ImageStream, tag imagev1.TagReference) {
	if existing := Tag(s, tag.Name); existing != nil {
		*existing = tag
	} else {
		s.Spec.Tags = append(s.Spec.Tags, tag)
	}
}

// RemoveTag also removes its history, and reports whether there was either.
func RemoveTag(s *imagev1.ImageStream, name string) bool {
	found := Tag(s, name) != nil || History(s, name) != nil
	s.Spec.Tags = slices.DeleteFunc(s.Spec.Tags, func(tag imagev1.TagReference) bool { return tag.Name == name })
	s.Status.Tags = slices.DeleteFunc(s.Status.Tags, func(history imagev1.NamedTagEventList) bool { return history.Tag == name })
	return found
}
