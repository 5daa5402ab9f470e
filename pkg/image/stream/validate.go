package stream

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

const (
	// maxNameLength leaves room for the resource in the name of a record.
	maxNameLength = 240
	maxAliases    = 20
	// maxBytes bounds the stream as protobuf, without managed fields and TagsAnnotation. A full history leaves some 300 KiB for annotations.
	maxBytes = 1 << 20
	// maxLabelBytes is low because a list of tags repeats the labels for each.
	maxLabelBytes = 4 << 10
)

const (
	// MaxTags bounds a stream.
	MaxTags = 1000
	// MaxImports bounds the images of one import, and the tags that are taken from a repository.
	MaxImports = 50
)

var tagPattern = regexp.MustCompile("^" + reference.TagRegexp.String() + "$")

// IsTag reports whether a tag can have this name.
func IsTag(name string) bool { return tagPattern.MatchString(name) }

// ValidateName is for a stream's name.
func ValidateName(name string, at *field.Path) (errs field.ErrorList) {
	if len(name) > maxNameLength {
		return field.ErrorList{field.TooLong(at, "", maxNameLength)}
	}
	for _, problem := range utilvalidation.IsDNS1123Subdomain(name) {
		errs = append(errs, field.Invalid(at, name, problem))
	}
	return errs
}

// Validate checks a stream as it is about to be stored.
func Validate(s *imagev1.ImageStream) field.ErrorList {
	at := field.NewPath("spec", "tags")
	if count := max(len(s.Spec.Tags), len(s.Status.Tags)); count > MaxTags {
		return field.ErrorList{field.TooMany(at, count, MaxTags)}
	}
	sized := *s
	sized.Annotations = maps.Clone(s.Annotations)
	delete(sized.Annotations, TagsAnnotation)
	if sized.ManagedFields = nil; sized.Size() > maxBytes {
		return field.ErrorList{field.TooLong(at, "", maxBytes)}
	}
	errs := ValidateName(s.Name, field.NewPath("metadata", "name"))
	if len(labels.Set(s.Labels).String()) > maxLabelBytes {
		errs = append(errs, field.TooLong(field.NewPath("metadata", "labels"), "", maxLabelBytes))
	}
	if repository := s.Spec.DockerImageRepository; repository != "" {
		errs = append(errs, validateRepository(repository, field.NewPath("spec", "dockerImageRepository"))...)
	}
	for i := range s.Spec.Tags {
		tag, at := &s.Spec.Tags[i], at.Index(i)
		if Tag(s, tag.Name) != tag {
			errs = append(errs, field.Duplicate(at.Child("name"), tag.Name))
		}
		errs = slices.Concat(errs, validateTagName(tag.Name, at.Child("name")), validatePolicies(tag.ImportPolicy, tag.ReferencePolicy, at), validateSource(s, tag, at.Child("from")))
	}
	return errs
}

func validateTagName(name string, at *field.Path) field.ErrorList {
	if !IsTag(name) {
		return field.ErrorList{field.Invalid(at, name, "a tag has up to 128 letters, digits, '_', '.' and '-', and starts with neither of the last two")}
	}
	return nil
}

func validatePolicies(imports imagev1.TagImportPolicy, references imagev1.TagReferencePolicy, at *field.Path) (errs field.ErrorList) {
	if modes := []imagev1.ImportModeType{imagev1.ImportModeLegacy, imagev1.ImportModePreserveOriginal}; imports.ImportMode != "" && !slices.Contains(modes, imports.ImportMode) {
		errs = append(errs, field.NotSupported(at.Child("importPolicy", "importMode"), imports.ImportMode, modes))
	}
	if kinds := []imagev1.TagReferencePolicyType{imagev1.SourceTagReferencePolicy, imagev1.LocalTagReferencePolicy}; references.Type != "" && !slices.Contains(kinds, references.Type) {
		errs = append(errs, field.NotSupported(at.Child("referencePolicy", "type"), references.Type, kinds))
	}
	return errs
}

func validateSource(s *imagev1.ImageStream, tag *imagev1.TagReference, at *field.Path) field.ErrorList {
	kinds := []string{imagev1.KindDockerImage, imagev1.KindImageStreamTag, imagev1.KindImageStreamImage}
	source, _ := SourceOf(s, tag)
	switch from := tag.From; {
	case from == nil:
		return nil
	case !slices.Contains(kinds, from.Kind):
		return field.ErrorList{field.NotSupported(at.Child("kind"), from.Kind, kinds)}
	case from.Kind == imagev1.KindDockerImage:
		return validateImage(*from, at)
	case from.Name == "" || source.Tag+source.Digest == "":
		return field.ErrorList{field.Required(at.Child("name"), "give STREAM:TAG or STREAM@DIGEST")}
	case from.Namespace != "" && len(utilvalidation.IsDNS1123Label(from.Namespace)) > 0:
		return field.ErrorList{field.Invalid(at.Child("namespace"), from.Namespace, "no namespace can have this name")}
	case Origin(s, tag.Name) == "":
		return field.ErrorList{field.Invalid(at.Child("name"), from.Name, fmt.Sprintf("its aliases go round in a circle, or are more than %d", maxAliases))}
	}
	return ValidateName(source.Stream.Name, at.Child("name"))
}

func validateImage(from corev1.ObjectReference, at *field.Path) field.ErrorList {
	if from.Kind != imagev1.KindDockerImage {
		return field.ErrorList{field.NotSupported(at.Child("kind"), from.Kind, []string{imagev1.KindDockerImage})}
	}
	if _, err := reference.ParseNormalizedNamed(from.Name); err != nil {
		return field.ErrorList{field.Invalid(at.Child("name"), from.Name, "it is not an image's name: "+err.Error())}
	}
	return nil
}

func validateRepository(name string, at *field.Path) field.ErrorList {
	if named, err := reference.ParseNormalizedNamed(name); err != nil || !reference.IsNameOnly(named) {
		return field.ErrorList{field.Invalid(at, name, "must be an image's name without a tag or digest")}
	}
	return nil
}

// ValidateImport checks the request.
func ValidateImport(request *imagev1.ImageStreamImport) field.ErrorList {
	at, spec := field.NewPath("spec"), &request.Spec
	if len(spec.Images) > MaxImports {
		return field.ErrorList{field.TooMany(at.Child("images"), len(spec.Images), MaxImports)}
	}
	errs := ValidateName(request.Name, field.NewPath("metadata", "name"))
	if repository := spec.Repository; repository != nil {
		at := at.Child("repository")
		errs = slices.Concat(errs, validateRepository(repository.From.Name, at.Child("from", "name")), validatePolicies(repository.ImportPolicy, repository.ReferencePolicy, at))
	} else if len(spec.Images) == 0 {
		errs = append(errs, field.Required(at.Child("images"), "give images, a repository or both"))
	}
	for i, image := range spec.Images {
		at := at.Child("images").Index(i)
		if errs = slices.Concat(errs, validateImage(image.From, at.Child("from")), validatePolicies(image.ImportPolicy, image.ReferencePolicy, at)); image.To != nil {
			errs = append(errs, validateTagName(image.To.Name, at.Child("to", "name"))...)
		}
	}
	return errs
}
