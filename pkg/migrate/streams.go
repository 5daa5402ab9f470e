package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

const (
	internalRegistry = "image-registry.openshift-image-registry.svc:5000"
	maxAliases       = 20
)

// streamTag is NAME:TAG in a namespace, which is empty if the input does not say.
type streamTag struct {
	namespace, name string
	// own says that it is in the namespace of the object that refers to it.
	own bool
	// near is that object.
	near Object
}

func (t streamTag) String() string { return strings.TrimPrefix(t.namespace+"/"+t.name, "/") }

func (im *importer) tagOf(o Object, namespace, name string) streamTag {
	if !strings.ContainsAny(name, ":@") {
		name += ":latest"
	}
	home := cmp.Or(o.namespace(), im.Namespace)
	return streamTag{namespace: cmp.Or(namespace, home), name: name, own: namespace == "" || namespace == home, near: o}
}

// mapped returns the image that the user has named for a tag, or "".
func (im *importer) mapped(tag streamTag) string {
	if found := im.Sources[tag.String()]; found != "" || !tag.own {
		return found
	}
	// An object that names no namespace may be meant for any.
	for _, key := range slices.Sorted(maps.Keys(im.Sources)) {
		if namespace, name, _ := strings.Cut(key, "/"); key == tag.name || name == tag.name && (namespace == im.Namespace || tag.namespace == "" && namespace != "openshift") {
			return im.Sources[key]
		}
	}
	return ""
}

// source is where a stream's tag gets its image from.
type source struct {
	image     string
	scheduled bool
}

func (im *importer) streamOf(tag streamTag) (Object, bool) {
	name, _, _ := strings.Cut(tag.name, ":")
	if stream, known := im.find(tag.near, "ImageStream", tag.namespace, name); known {
		return stream, true
	}
	// A file of nothing but streams names no namespace, and is applied to the one that the triggers name.
	if loose, known := im.find(tag.near, "ImageStream", "", name); known && !im.filesWithConfig.Has(loose.File) {
		return loose, true
	}
	return Object{}, false
}

// sourceOf follows a tag through the input's streams to its source. The image is empty if the input has none.
func (im *importer) sourceOf(tag streamTag) (found source) {
	for range maxAliases {
		streamName, tagName, _ := strings.Cut(tag.name, ":")
		stream, _ := im.streamOf(tag)
		entry := named(stream.at("spec").each("tags"), "name", tagName)
		from := entry.at("from")
		found.scheduled = found.scheduled || entry.at("importPolicy").flag("scheduled")
		switch repository := stream.at("spec").text("dockerImageRepository"); {
		case im.mapped(tag) != "":
			found.image = im.mapped(tag)
		case from.text("kind") == appsv1.KindDockerImage:
			found.image = from.text("name")
		case from.text("kind") == appsv1.KindImageStreamTag:
			tag = streamTag{cmp.Or(from.text("namespace"), tag.namespace), from.text("name"), tag.own && !from.has("namespace"), tag.near}
			if !strings.Contains(tag.name, ":") {
				tag.name = streamName + ":" + tag.name
			}
			continue
		case repository != "":
			found.image = repository + ":" + tagName
		default:
			if history := named(stream.at("status").each("tags"), "tag", tagName).each("items"); len(history) > 0 {
				found.image = history[0].text("dockerImageReference")
			}
		}
		return found
	}
	return source{}
}

func named(list []fields, key, name string) fields {
	for _, item := range list {
		if fmt.Sprint(item[key]) == name {
			return item
		}
	}
	return nil
}

// rewritten replaces the longest start of the image that a rule names, in whole parts of its path.
func (im *importer) rewritten(image string) string {
	result, longest := image, 0
	for old, replacement := range im.Rewrites {
		old = strings.TrimSuffix(old, "/")
		remainder, found := strings.CutPrefix(image, old)
		whole := remainder == "" || remainder[0] == '/' || strings.Contains(old, "/") && strings.ContainsAny(remainder[:1], ":@")
		if found && whole && len(old) > longest {
			result, longest = strings.TrimSuffix(replacement, "/")+remainder, len(old)
		}
	}
	return result
}

// mirrored returns where a rule for OpenShift's own registry puts a stream's tag, or "".
func (im *importer) mirrored(tag streamTag) string {
	internal := internalRegistry + "/" + tag.String()
	if moved := im.rewritten(internal); moved != internal && tag.namespace != "" {
		return moved
	}
	return ""
}
