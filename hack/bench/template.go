package main

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// realSize fills the template as a production application's is. The names in it are the config's own, so no two are equal.
func realSize(config *appsv1.DeploymentConfig) {
	pod, own := &config.Spec.Template.Spec, corev1.LocalObjectReference{Name: config.Name}
	app := &pod.Containers[0]
	for i := range 14 {
		name := fmt.Sprintf("%s_SETTING_%d", strings.ToUpper(config.Name), i)
		app.Env = append(app.Env,
			corev1.EnvVar{Name: name + "_URL", Value: fmt.Sprintf("https://backend-%d.%s.svc.cluster.local:8443/api/v2", i, config.Name)},
			corev1.EnvVar{Name: name + "_KEY", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: own, Key: fmt.Sprint("key-", i)}}})
	}
	app.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}, {Name: "metrics", ContainerPort: 9090}}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	app.Resources = corev1.ResourceRequirements{Requests: size, Limits: size}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromString("http")}}}
	app.ReadinessProbe, app.LivenessProbe = probe, probe
	app.SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	app.VolumeMounts = []corev1.VolumeMount{{Name: "settings", MountPath: "/etc/app"}, {Name: "certificates", MountPath: "/etc/tls"}}
	pod.Volumes = []corev1.Volume{
		{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: own}}},
		{Name: "certificates", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: config.Name}}},
	}
	config.Spec.Template.Annotations = map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090"}
}

// applied adds the copy of the manifest that kubectl apply keeps in an object.
func applied(config *appsv1.DeploymentConfig) {
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(must(json.Marshal(config))))
}

func templateKB() float64 {
	return float64(len(must(json.Marshal(fixture.Config(nameOf(5000), realSize).Spec.Template)))) / 1000
}
