package references

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	digestLength = 10
	// maxPrefixLength leaves room for the digest in a name.
	maxPrefixLength = 240
	// NoData stands in for the digest of an optional source that was missing.
	NoData = "0000000000"
)

// CopyName is the name of a source's copy, given a hexadecimal digest of its data.
func CopyName(source, digest string) string { return copyPrefix(source) + digest[:digestLength] }

func copyPrefix(source string) string {
	return strings.TrimRight(source[:min(len(source), maxPrefixLength)], ".-") + "-"
}

func namesCopy(name, source string) bool {
	digest, found := strings.CutPrefix(name, copyPrefix(source))
	return found && len(digest) == digestLength && strings.Trim(digest, "0123456789abcdef") == ""
}

// Renames maps the objects of a config's template to the names of their copies, if any, in a revision's template.
// It goes by the names, since an admission webhook may have added to the revision's template or reordered it.
func Renames(original, renamed *corev1.PodTemplateSpec) map[Object]string {
	sources, renames := Required(original), map[Object]string{}
	unmatched := slices.DeleteFunc(Of(renamed), func(ref Reference) bool { _, isSource := sources[ref.Object()]; return isSource })
	for _, ref := range Of(original) {
		fits := func(other Reference) bool { return other.Kind == ref.Kind && namesCopy(*other.Name, *ref.Name) }
		// If several names fit, prefer the one in the same volume or variable.
		index := slices.IndexFunc(unmatched, func(other Reference) bool { return other.Place == ref.Place && fits(other) })
		if index < 0 {
			index = slices.IndexFunc(unmatched, fits)
		}
		if index >= 0 && renames[ref.Object()] == "" {
			copied := unmatched[index].Object()
			renames[ref.Object()], unmatched = copied.Name, slices.DeleteFunc(unmatched, func(other Reference) bool { return other.Object() == copied })
		}
	}
	return renames
}

// Rename changes the template in place.
func Rename(template *corev1.PodTemplateSpec, renames map[Object]string) {
	for _, ref := range Of(template) {
		*ref.Name = cmp.Or(renames[ref.Object()], *ref.Name)
	}
}
