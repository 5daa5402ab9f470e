package migrate

import (
	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
)

// convertProject turns a Project or a ProjectRequest into the Namespace that it stands for.
func (im *importer) convertProject(o Object) {
	for key, annotation := range map[string]string{"displayName": projectv1.DisplayNameAnnotation, "description": projectv1.DescriptionAnnotation} {
		if text := o.text(key); text != "" {
			o.ensure("metadata", "annotations")[annotation] = text
		}
		delete(o.fields, key)
	}
	im.add(Changed, o, "", "it is now a Namespace")
	if o.is("ProjectRequest") {
		im.add(Warning, o, "", "OpenShift made the requester its admin; bind that role in the Namespace to whoever needs it")
	}
	delete(o.fields, "spec")
	delete(o.at("metadata"), "namespace")
	o.fields["apiVersion"], o.fields["kind"] = "v1", "Namespace"
}
