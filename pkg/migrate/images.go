package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// convertImages gives every container an image that exists outside OpenShift, or says what is missing.
func (im *importer) convertImages(o Object) {
	var triggered sets.Set[string]
	switch {
	case o.is("ImageStream"):
		im.convertStream(o)
	case !o.is("DeploymentConfig"):
		triggered = im.convertAnnotatedTriggers(o)
	default:
		triggered = im.convertTriggers(o)
		im.convertTagHooks(o)
		if params := o.at("spec", "strategy", "customParams"); params.has("image") {
			im.setImage(o, params, "image", "spec.strategy.customParams.image", params.text("image"))
		}
	}
	for path, container := range o.containers {
		if image := container.text("image"); !triggered.Has(container.text("name")) {
			im.setImage(o, container, "image", path+".image", im.streamed(o, image))
		} else if moved := im.rewritten(image); moved != image {
			im.setImage(o, container, "image", path+".image", image)
		}
	}
}

// streamed returns the source image if the name refers to a stream's tag, and otherwise the name itself.
func (im *importer) streamed(o Object, image string) string {
	if match := im.inOldRegistry(image); match != nil {
		tag := im.tagOf(o, match[1], match[2]+match[3])
		if im.rewritten(image) != image {
			return cmp.Or(im.mapped(tag), image)
		}
		return cmp.Or(im.sourceOf(tag).image, image)
	}
	tag := im.tagOf(o, "", image)
	name, _, _ := strings.Cut(image, ":")
	if stream, _ := im.find(o, "ImageStream", o.namespace(), name); stream.at("spec", "lookupPolicy").flag("local") {
		return cmp.Or(im.sourceOf(tag).image, image)
	}
	if strings.Contains(image, "/") {
		return image
	}
	return cmp.Or(im.mapped(tag), image)
}

// setImage stores an image after applying --rewrite, and adds a note if it is blank or still in OpenShift's registry.
func (im *importer) setImage(o Object, parent fields, key, field, image string) {
	before, image := parent.text(key), im.rewritten(image)
	if image != before {
		parent[key] = image
		im.add(Changed, o, field, "%q is now %s", before, image)
	}
	if im.inOldRegistry(image) != nil {
		im.supply(NeedsImage, o, field, "%s is in OpenShift's own registry; copy it, and name the new place %s", image, im.advice("with --rewrite", "in the Template"))
	} else if appsv1.BlankImage(image) {
		im.supply(NeedsImage, o, field, "it is blank, and no trigger fills it in")
	}
}

// convertTriggers returns the containers that it has dealt with.
func (im *importer) convertTriggers(o Object) sets.Set[string] {
	spec, handled := o.at("spec"), sets.New[string]()
	var kept []fields
	startedRollouts := false
	for i, policy := range spec.each("triggers") {
		params, field := policy.at("imageChangeParams"), fmt.Sprintf("spec.triggers[%d]", i)
		if policy.text("type") != string(appsv1.DeploymentTriggerOnImageChange) || params.at("from") == nil {
			kept = append(kept, policy)
			continue
		}
		handled.Insert(params.texts("containerNames")...)
		plain := im.plainImage(o, params, field+".imageChangeParams.from")
		if plain == "" {
			if params.text("lastTriggeredImage") == "" {
				delete(params, "lastTriggeredImage")
			}
			im.drop(o, params, field+".imageChangeParams", "the server resolves it anew", "lastTriggeredImage")
			kept = append(kept, policy)
			continue
		}
		im.add(LeftOut, o, field, "the image is fixed instead, so that no push rolls out unasked; %s keeps the trigger", im.setting("--follow-images", "apis.imageStreams"))
		startedRollouts = startedRollouts || params.flag("automatic")
		for path, container := range o.containers {
			if slices.Contains(params.texts("containerNames"), container.text("name")) {
				im.setImage(o, container, "image", path+".image", plain)
				handled.Insert(container.text("name"))
			}
		}
	}
	if startedRollouts && named(kept, "type", string(appsv1.DeploymentTriggerOnConfigChange)) == nil {
		kept = append(kept, fields{"type": string(appsv1.DeploymentTriggerOnConfigChange)})
		im.add(Changed, o, "spec.triggers", "ConfigChange now starts the rollouts that the image trigger did")
	}
	if spec.has("triggers") {
		spec.setEach("triggers", kept)
		if !slices.ContainsFunc(kept, func(policy fields) bool {
			return policy.text("type") == string(appsv1.DeploymentTriggerOnConfigChange) || policy.at("imageChangeParams").flag("automatic")
		}) {
			im.add(Warning, o, "spec.triggers", "none starts a rollout, so it has no pods until 'kubectl dc latest %s'", o.name())
		}
	}
	return handled
}

// plainImage returns the image that replaces a trigger, or "" after pointing the trigger at what it is to follow.
func (im *importer) plainImage(o Object, params fields, field string) string {
	from, running := params.at("from"), im.running(o, params)
	if im.FollowImages || im.KeepStreams {
		running = ""
	}
	if im.keepsTag(o, from) {
		im.reportMissingStream(o, field, im.tagOf(o, from.text("namespace"), from.text("name")))
		return ""
	}
	if from.text("kind") == appsv1.KindDockerImage {
		if running == "" {
			im.setImage(o, from, "name", field+".name", from.text("name"))
		}
		return running
	}
	tag := im.tagOf(o, from.text("namespace"), from.text("name"))
	found := im.sourceOf(tag)
	// Do not follow an image in OpenShift's own registry: nobody will push to it again.
	if im.FollowImages && im.inOldRegistry(found.image) != nil {
		found.image = ""
	}
	switch {
	case running != "" && im.mapped(tag) == "":
		return running
	case found.image != "" && !found.scheduled && !im.FollowImages:
		return found.image
	}
	im.pointAtRegistry(o, from, field, tag, cmp.Or(found.image, im.mirrored(tag)))
	return ""
}

// running is the digest that a trigger's containers ran on the old cluster, or "".
func (im *importer) running(o Object, params fields) string {
	last := params.text("lastTriggeredImage")
	if last == "" {
		return ""
	}
	// After a failed rollout or an undo, what runs is not what the trigger last saw.
	holder := o
	if rc, found := im.servingRevision(o); found {
		holder = rc
	}
	for _, container := range holder.containers {
		if image := container.text("image"); slices.Contains(params.texts("containerNames"), container.text("name")) && strings.Contains(image, "@") {
			return image
		}
	}
	return last
}

func (im *importer) pointAtRegistry(o Object, reference fields, field string, tag streamTag, image string) {
	if image == "" {
		im.supply(NeedsImage, o, field, "the input has no source for the stream tag %s; name one %s, or push it under the namespace's %s",
			tag, im.advice(fmt.Sprintf("with --map %s=IMAGE", tag), "in an ImageStream of the Template"), extension.RegistryAnnotation)
		return
	}
	name := reference.text("name")
	clear(reference)
	reference["kind"], reference["name"] = appsv1.KindDockerImage, name
	im.setImage(o, reference, "name", field+".name", image)
}

// convertTagHooks points tagImages hooks at a registry. It never uses a stream's source, since the hook would push to the vendor's repository.
func (im *importer) convertTagHooks(o Object) {
	for field, target := range o.tagTargets {
		if target.text("kind") == appsv1.KindDockerImage {
			im.setImage(o, target, "name", field+".name", target.text("name"))
			continue
		}
		if tag := im.tagOf(o, target.text("namespace"), target.text("name")); !im.keepsTag(o, target) {
			im.pointAtRegistry(o, target, field, tag, cmp.Or(im.mapped(tag), im.mirrored(tag)))
		}
	}
}

// tagTargets yields the targets of a config's tagImages hooks by their paths.
func (o Object) tagTargets(yield func(string, fields) bool) {
	for _, params := range []string{"rollingParams", "recreateParams"} {
		for _, point := range []string{"pre", "mid", "post"} {
			for i, tag := range o.at("spec", "strategy", params, point).each("tagImages") {
				if to := tag.at("to"); to != nil && !yield(fmt.Sprintf("spec.strategy.%s.%s.tagImages[%d].to", params, point, i), to) {
					return
				}
			}
		}
	}
}

// tagReferences yields the sources of a config's image triggers, and then its tagTargets.
func (o Object) tagReferences(yield func(string, fields) bool) {
	for i, policy := range o.at("spec").each("triggers") {
		if !yield(fmt.Sprintf("spec.triggers[%d].imageChangeParams.from", i), policy.at("imageChangeParams", "from")) {
			return
		}
	}
	o.tagTargets(yield)
}
