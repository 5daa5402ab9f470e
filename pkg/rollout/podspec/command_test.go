package podspec

import (
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestHookPodIsTheTemplateLessTheDocumentedList(t *testing.T) {
	kept := corev1.PodSpec{
		ServiceAccountName: "app", PriorityClassName: "high", NodeSelector: map[string]string{"pool": "a"},
		Tolerations: []corev1.Toleration{{Key: "pool"}}, SecurityContext: &corev1.PodSecurityContext{FSGroup: new(int64(7))},
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}, Volumes: []corev1.Volume{{Name: "listed"}},
		Containers: []corev1.Container{{
			Name: "app", Image: "app", EnvFrom: []corev1.EnvFromSource{{Prefix: "DB_"}}, VolumeMounts: []corev1.VolumeMount{{Name: "listed"}},
			Env: []corev1.EnvVar{{Name: "A", Value: "app"}, {Name: "B", Value: "$(A)"}},
		}},
	}
	whole := kept.DeepCopy()
	whole.InitContainers, whole.ReadinessGates = []corev1.Container{{Name: "init"}}, []corev1.PodReadinessGate{{}}
	whole.TopologySpreadConstraints, whole.Affinity.PodAntiAffinity = []corev1.TopologySpreadConstraint{{}}, &corev1.PodAntiAffinity{}
	whole.Volumes = append(whole.Volumes, corev1.Volume{Name: "unlisted"})
	app := &whole.Containers[0]
	app.Args, app.Ports, app.ReadinessProbe, app.Lifecycle = []string{"serve"}, []corev1.ContainerPort{{}}, &corev1.Probe{}, &corev1.Lifecycle{}
	app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: "unlisted"})
	whole.Containers = append(whole.Containers, corev1.Container{Name: "sidecar"})

	config := fixture.Config("web")
	owner := fixture.Revision(config, 2, revision.Running, 0)
	owner.Spec.Template.Spec = *whole
	action := &appsv1.ExecNewPodHook{
		ContainerName: "app", Command: []string{"migrate"}, Volumes: []string{"listed"}, Env: []corev1.EnvVar{{Name: "A", Value: "hook"}},
	}
	pod, err := Builder{Revision: owner, Strategy: &config.Spec.Strategy}.Hook("web-2-hook-pre", "pre", action, false)
	if err != nil {
		t.Fatal(err)
	}

	kept.RestartPolicy, kept.TerminationGracePeriodSeconds = corev1.RestartPolicyNever, new(int64(10))
	kept.SchedulingGates = []corev1.PodSchedulingGate{{Name: SchedulingGate}}
	want := &kept.Containers[0]
	want.Name, want.Command, want.Env[0].Value = "lifecycle", []string{"migrate"}, "hook"
	want.Env = append(want.Env, corev1.EnvVar{Name: "OPENSHIFT_DEPLOYMENT_NAME", Value: "web-2"}, corev1.EnvVar{Name: "OPENSHIFT_DEPLOYMENT_NAMESPACE"})
	if diff := gocmp.Diff(kept, pod.Spec); diff != "" {
		t.Errorf("spec (-want +got):\n%s", diff)
	}
	wantLabels := map[string]string{"openshift.io/deployer-pod-for.name": "web-2", "openshift.io/deployer-pod.type": "hook-pre"}
	if diff := gocmp.Diff(wantLabels, pod.Labels); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}
}

func TestHookPodGetsTheNamedSidecarsWithTheirVolumes(t *testing.T) {
	proxy := corev1.Container{
		Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), StartupProbe: &corev1.Probe{},
		Ports: []corev1.ContainerPort{{Name: "sql", ContainerPort: 5432, HostPort: 5432}}, VolumeMounts: []corev1.VolumeMount{{Name: "key"}},
	}
	config := fixture.Config("web")
	owner := fixture.Revision(config, 2, revision.Running, 0)
	owner.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "init"}, *proxy.DeepCopy()}
	owner.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data"}, {Name: "key"}}
	builder := Builder{Revision: owner, Strategy: &config.Spec.Strategy, Sidecars: []string{"proxy"}}
	pod, err := builder.Hook("web-2-hook-pre", "pre", &appsv1.ExecNewPodHook{ContainerName: "app"}, false)
	if err != nil {
		t.Fatal(err)
	}
	proxy.Ports[0].HostPort = 0
	want := corev1.PodSpec{InitContainers: []corev1.Container{proxy}, Volumes: []corev1.Volume{{Name: "key"}}}
	if diff := gocmp.Diff(want, corev1.PodSpec{InitContainers: pod.Spec.InitContainers, Volumes: pod.Spec.Volumes}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
