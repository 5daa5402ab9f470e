package migrate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// secure writes down what OpenShift's admission used to inject, wherever the template leaves it open.
func (im *importer) secure(o Object) {
	pod, path := o.podSpec()
	if pod == nil {
		return
	}
	if im.RunAs == 0 {
		claims := len(o.at("spec").each("volumeClaimTemplates")) > 0 ||
			slices.ContainsFunc(pod.each("volumes"), func(volume fields) bool { return volume.has("persistentVolumeClaim") })
		if claims && !pod.at("securityContext").has("fsGroup") {
			im.add(Warning, o, path+".securityContext.fsGroup", "OpenShift injected this, and without it the pod may be unable to write to its claim; %s", im.advice("--run-as adds it", "set it in the Template"))
		}
		return
	}

	asRoot := func(context fields) bool { return context["runAsUser"] == int64(0) }
	root := asRoot(pod.at("securityContext"))
	for field, container := range o.containers {
		context := container.ensure("securityContext")
		root = root || asRoot(context)
		if context.flag("privileged") || slices.ContainsFunc(context.at("capabilities").texts("add"), func(added string) bool { return strings.HasSuffix(added, "SYS_ADMIN") }) {
			im.add(Warning, o, field+".securityContext", "it asks for privileges, so it cannot meet the restricted profile")
			continue
		}
		im.fillIn(o, context, field+".securityContext", fields{"allowPrivilegeEscalation": false})
		im.fillIn(o, context.ensure("capabilities"), field+".securityContext.capabilities", fields{"drop": []any{"ALL"}})
	}
	injected := fields{
		"runAsUser": im.RunAs, "runAsGroup": int64(0), "fsGroup": im.RunAs, "runAsNonRoot": true,
		"seccompProfile": map[string]any{"type": string(corev1.SeccompProfileTypeRuntimeDefault)},
	}
	if root {
		delete(injected, "runAsNonRoot")
		im.add(Warning, o, path, "it asks to run as root, so it cannot meet the restricted profile")
	}
	im.fillIn(o, pod.ensure("securityContext"), path+".securityContext", injected)
}

func (im *importer) fillIn(o Object, target fields, field string, values fields) {
	var added []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !target.has(key) {
			target[key], added = values[key], append(added, key)
		}
	}
	if len(added) > 0 {
		im.add(Changed, o, field, "added %s", strings.Join(added, ", "))
	}
}
