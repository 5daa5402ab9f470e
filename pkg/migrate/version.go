package migrate

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

// currentVersions maps a kind to the version that clusters serve today, and then to the older ones.
var currentVersions = map[string][]string{
	"Deployment":              {"apps/v1", "extensions/v1beta1", "apps/v1beta1", "apps/v1beta2"},
	"DaemonSet":               {"apps/v1", "extensions/v1beta1", "apps/v1beta2"},
	"ReplicaSet":              {"apps/v1", "extensions/v1beta1", "apps/v1beta2"},
	"StatefulSet":             {"apps/v1", "apps/v1beta1", "apps/v1beta2"},
	"Job":                     {"batch/v1", "extensions/v1beta1"},
	"CronJob":                 {"batch/v1", "batch/v1beta1", "batch/v2alpha1"},
	"Ingress":                 {"networking.k8s.io/v1", "extensions/v1beta1", "networking.k8s.io/v1beta1"},
	"NetworkPolicy":           {"networking.k8s.io/v1", "extensions/v1beta1"},
	"PodDisruptionBudget":     {"policy/v1", "policy/v1beta1"},
	"HorizontalPodAutoscaler": {"autoscaling/v2", "autoscaling/v2beta1", "autoscaling/v2beta2"},
	"StorageClass":            {"storage.k8s.io/v1", "storage.k8s.io/v1beta1"},
	"PriorityClass":           {"scheduling.k8s.io/v1", "scheduling.k8s.io/v1beta1"},
}

func currentVersion(o Object) string {
	written, versions := o.text("apiVersion"), currentVersions[o.kind()]
	switch {
	case o.is("DeploymentConfig"):
		return appsv1.SchemeGroupVersion.String()
	case o.is("ImageStream") || o.is("ImageStreamTag"):
		return imagev1.SchemeGroupVersion.String()
	case o.group() == rbacv1.GroupName:
		return rbacv1.SchemeGroupVersion.String()
	case o.kind() == "HorizontalPodAutoscaler" && (o.group() == "" || o.group() == "extensions") && !o.at("spec").has("metrics"):
		return "autoscaling/v1"
	case len(versions) > 0 && (o.group() == "" || slices.Contains(versions, written)):
		return versions[0]
	case o.group() == "":
		return "v1"
	}
	return written
}

func (im *importer) setVersion(o Object, version string) {
	if written := o.text("apiVersion"); written != version {
		im.add(Changed, o, "apiVersion", "%s is now %s", cmp.Or(written, "none"), version)
		o.fields["apiVersion"] = version
	}
}

// updateVersion also makes the changes of shape that came with the new version.
func (im *importer) updateVersion(o Object) {
	spec, version := o.at("spec"), currentVersion(o)
	outdated := version != o.text("apiVersion")
	if im.setVersion(o, version); outdated && o.kind() == "HorizontalPodAutoscaler" && spec != nil {
		modernAutoscaler(spec)
		im.add(Changed, o, "spec", "its targets are in the new form")
	}
	if target := spec.at("scaleTargetRef"); target.text("kind") == appsv1.ConfigKind.Kind && target.text("apiVersion") != appsv1.SchemeGroupVersion.String() {
		target["apiVersion"] = appsv1.SchemeGroupVersion.String()
		im.add(Changed, o, "spec.scaleTargetRef.apiVersion", "it is now %s", appsv1.SchemeGroupVersion)
	}
	switch podLabels := spec.at("template", "metadata", "labels"); {
	case !outdated:
	case version == "apps/v1" && !spec.has("selector") && podLabels != nil:
		spec.ensure("selector")["matchLabels"] = runtime.DeepCopyJSON(podLabels)
		im.add(Changed, o, "spec.selector", "it is now required, and is the template's labels")
	case o.kind() == "Ingress" && spec != nil:
		if spec.has("backend") {
			spec["defaultBackend"] = modernBackend(spec.at("backend"))
			delete(spec, "backend")
		}
		for _, rule := range spec.each("rules") {
			for _, path := range rule.at("http").each("paths") {
				path["backend"], path["pathType"] = modernBackend(path.at("backend")), cmp.Or(path.text("pathType"), "ImplementationSpecific")
			}
		}
		im.add(Changed, o, "spec", "its backends are in the new form")
	}
}

// move renames a field if it is there, and makes the objects on its new path.
func (f fields) move(key string, to ...string) bool {
	value := f[key]
	if value != nil {
		delete(f, key)
		f.ensure(to[:len(to)-1]...)[to[len(to)-1]] = value
	}
	return value != nil
}

func modernAutoscaler(spec fields) {
	spec.move("scaleRef", "scaleTargetRef")
	if percentage := spec.at("cpuUtilization")["targetPercentage"]; percentage != nil {
		spec["targetCPUUtilizationPercentage"] = percentage
		delete(spec, "cpuUtilization")
	}
	for _, metric := range spec.each("metrics") {
		for _, kind := range []string{"resource", "containerResource", "pods", "object", "external"} {
			source := metric.at(kind)
			if source.at("target").has("kind") {
				source.move("target", "describedObject")
			}
			source.move("metricName", "metric", "name")
			source.move("selector", "metric", "selector")
			source.move("metricSelector", "metric", "selector")
			for _, target := range [][3]string{
				{"targetValue", "value", "Value"}, {"targetAverageValue", "averageValue", "AverageValue"},
				{"averageValue", "averageValue", "AverageValue"}, {"targetAverageUtilization", "averageUtilization", "Utilization"},
			} {
				if source.move(target[0], "target", target[1]) {
					source.at("target")["type"] = target[2]
				}
			}
		}
	}
}

func modernBackend(old fields) map[string]any {
	if !old.has("serviceName") {
		return old
	}
	return backend(old.text("serviceName"), old["servicePort"])
}

// backend takes the port as a name or a number.
func backend(service string, port any) map[string]any {
	key := "number"
	if _, named := port.(string); named {
		key = "name"
	}
	return map[string]any{"service": map[string]any{"name": service, "port": map[string]any{key: port}}}
}
