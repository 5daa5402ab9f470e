package migrate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

// pinExportedTags gives a source to each tag that was built, pushed or promoted. Its image is only in the status, which import drops.
func (im *importer) pinExportedTags(stream Object) {
	tags := stream.at("spec").each("tags")
	for _, history := range stream.at("status").each("tags") {
		tag, events := named(tags, "name", history.text("tag")), history.each("items")
		if kind := tag.at("from").text("kind"); len(events) == 0 || kind == imagev1.KindDockerImage || kind == imagev1.KindImageStreamTag {
			continue
		}
		if tag == nil {
			tag = fields{"name": history.text("tag")}
			tags = append(tags, tag)
		}
		tag["from"] = map[string]any{"kind": imagev1.KindDockerImage, "name": events[0].text("dockerImageReference")}
		stream.ensure("spec").setEach("tags", tags)
		im.add(Changed, stream, "spec.tags", "the tag %s now imports the image that it had", tag.text("name"))
	}
	for _, tag := range tags {
		delete(tag, "generation")
	}
}

// convertStream applies --map and --rewrite to the sources of a stream that is kept.
func (im *importer) convertStream(stream Object) {
	spec := stream.at("spec")
	if spec.text("dockerImageRepository") != "" {
		im.setImage(stream, spec, "dockerImageRepository", "spec.dockerImageRepository", spec.text("dockerImageRepository"))
	}
	tags := spec.each("tags")
	for _, key := range slices.Sorted(maps.Keys(im.Sources)) {
		streamName, name, _ := strings.Cut(path.Base(key), ":")
		source := im.mapped(im.tagOf(stream, "", path.Base(key)))
		if streamName != stream.name() || source == "" {
			continue
		}
		if named(tags, "name", name) == nil {
			tags = append(tags, fields{"name": name})
			stream.ensure("spec").setEach("tags", tags)
		}
		named(tags, "name", name)["from"] = map[string]any{"kind": imagev1.KindDockerImage, "name": source}
		im.add(Changed, stream, "spec.tags", "the tag %s now imports %s", name, source)
	}
	for i, tag := range tags {
		if from := tag.at("from"); from.text("kind") == imagev1.KindDockerImage {
			im.setImage(stream, from, "name", fmt.Sprintf("spec.tags[%d].from.name", i), from.text("name"))
		}
	}
}

// keepsTag reports whether a trigger or a hook goes on naming a stream's tag. --map wins where the input lacks the stream.
func (im *importer) keepsTag(o Object, reference fields) bool {
	tag := im.tagOf(o, reference.text("namespace"), reference.text("name"))
	_, known := im.streamOf(tag)
	return im.KeepStreams && reference.text("kind") != appsv1.KindDockerImage && (known || im.mapped(tag) == "")
}

// reportMissingStream adds a note for a missing stream of another namespace. In the workload's own, a pipeline may create the stream later.
func (im *importer) reportMissingStream(o Object, field string, tag streamTag) {
	if _, known := im.streamOf(tag); !known && !tag.own {
		im.supply(NeedsImage, o, field, "it follows %s, which has to exist and be readable by its service account", tag)
	}
}

// convertAnnotatedTriggers returns the containers that the annotation of a built-in workload gives their images.
// Without streams, each gets its tag's source.
func (im *importer) convertAnnotatedTriggers(o Object) sets.Set[string] {
	const field = "metadata.annotations." + stream.TriggersAnnotation
	handled, annotations := sets.New[string](), o.at("metadata", "annotations")
	pod, path := o.podSpec()
	if !annotations.has(stream.TriggersAnnotation) {
		return handled
	}
	triggers, err := stream.ParseTriggers("", annotations.text(stream.TriggersAnnotation))
	if err != nil {
		im.add(Warning, o, field, "%v", err)
	}
	for _, trigger := range triggers {
		tag := im.tagOf(o, trigger.From.Stream.Namespace, trigger.From.String())
		for i, container := range pod.each(trigger.List) {
			if container.text("name") != trigger.Container && (trigger.Container != "" || i != trigger.Index) {
				continue
			}
			if source := im.sourceOf(tag).image; im.KeepStreams {
				im.reportMissingStream(o, field, tag)
				handled.Insert(container.text("name"))
			} else if source != "" && !strings.Contains(container.text("image"), "@") {
				im.setImage(o, container, "image", fmt.Sprintf("%s.%s[%d].image", path, trigger.List, i), source)
				handled.Insert(container.text("name"))
			}
		}
	}
	if !im.KeepStreams {
		im.add(Warning, o, field, "it has no effect without image streams, so later images are yours to set")
	}
	return handled
}
