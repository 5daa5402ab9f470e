package stream

import (
	"cmp"

	"k8s.io/utils/ptr"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

// RepositoryAnnotation is when the tags of spec.dockerImageRepository were imported. Clients remove it to have that repeated.
const RepositoryAnnotation = "openshift.io/image.dockerRepositoryCheck"

// Request finds the tags that are new, have a new source or ask for another import, and gives them the stream's next generation.
// Applying the same manifest again yields none.
func Request(s, old *imagev1.ImageStream) (asking []*imagev1.TagReference) {
	if s.Spec.DockerImageRepository != old.Spec.DockerImageRepository {
		delete(s.Annotations, RepositoryAnnotation)
	}
	for i := range s.Spec.Tags {
		tag := &s.Spec.Tags[i]
		tag.ReferencePolicy.Type = cmp.Or(tag.ReferencePolicy.Type, imagev1.SourceTagReferencePolicy)
		before := Tag(old, tag.Name)
		if before != nil && !asksAgain(tag, before) {
			tag.Generation = before.Generation
			continue
		}
		tag.Generation, asking = new(old.Generation+1), append(asking, tag)
	}
	return asking
}

// asksAgain takes only the generation 0 as a request, which is what oc sends. Any other comes from an exported manifest.
func asksAgain(tag, before *imagev1.TagReference) bool {
	return !ptr.Equal(tag.From, before.From) || tag.Reference != before.Reference || ptr.Equal(tag.Generation, new(int64(0)))
}

// Pending reports whether the tag has yet to get the image that it asks for from a registry or another stream.
func Pending(s *imagev1.ImageStream, tag *imagev1.TagReference) bool {
	latest := Latest(s, tag.Name)
	return tag.From != nil && aliasOf(s, tag) == "" && (latest == nil || latest.Generation < ptr.Deref(tag.Generation, 0))
}

// Imports reports whether the tag's image comes from a registry.
func Imports(tag *imagev1.TagReference) bool {
	return tag != nil && tag.From != nil && tag.From.Kind == imagev1.KindDockerImage && !tag.Reference
}

// RepositoryPending reports whether the tags of spec.dockerImageRepository have yet to be imported.
func RepositoryPending(s *imagev1.ImageStream) bool {
	return s.Spec.DockerImageRepository != "" && s.Annotations[RepositoryAnnotation] == ""
}
