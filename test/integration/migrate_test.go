package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestImportedTemplateRollsOut(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl label namespace " + c.Namespace + " pod-security.kubernetes.io/enforce=restricted")
	dir := t.TempDir()
	line := fmt.Sprintf("kubectl dc import -f ../../artifacts/examples/openshift -p NAME=shop --param-file=%s/shop.env --report=%[1]s/report.json", dir)
	unsafe := c.Run(line)
	harness.Equal(t, "a second import", c.Run(line), unsafe)
	report, err := os.ReadFile(dir + "/report.json")
	c.Must(err)
	harness.Contains(t, string(report), `"object": "ImageStream/shop"`, `"field": "spec.template.spec.containers[0].capabilities"`)

	// The image's registry is not one of the test's, so the check is told to leave it alone.
	check := "kubectl dc check --allowed-registries=" + public.Host
	verdict, err := c.Try(check+" -f -", unsafe)
	harness.Contains(t, fmt.Sprint(verdict, err), "shop: problem", "violates PodSecurity", "exit status 1")
	manifests := c.Run(line + " --run-as=1001")
	harness.Contains(t, c.Feed(check+" -f -", manifests), "shop: warning", "cannot be checked from here")
	harness.Contains(t, c.Feed("kubectl apply -f -", manifests), "secret/shop created", "ingress.networking.k8s.io/shop created")
	harness.Equal(t, "available", c.RolledOut("shop", 1).Status.AvailableReplicas, 2)

	exported := c.Run("kubectl get dc,rc,pods,services,secrets,configmaps,ingresses -o yaml")
	other := cluster.Case(t)
	other.Feed("kubectl apply -f -", other.Feed("kubectl dc import -f - --paused --report="+dir+"/report.json", exported))
	other.StaysAt("shop", 0)
	harness.Equal(t, "pods and revisions", len(other.PodUIDs(""))+len(other.Sizes()), 0)
}

func TestCheck(t *testing.T) {
	c := cluster.Parallel(t)
	public.Push(t, c.Namespace+"/app:latest")
	c.Run("kubectl create configmap settings --from-literal=A=1")
	c.Create(streamed(c, "good"))
	c.Create(fixture.Config("bad", fixture.Manual, fixture.Image(public.Host+"/none:1"), func(c *config) {
		pod := &c.Spec.Template.Spec
		pod.ServiceAccountName = "robot"
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		pod.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}}
		pod.Containers[0].Env = []corev1.EnvVar{{Name: "B", ValueFrom: &corev1.EnvVarSource{
			ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}, Key: "B"},
		}}}
	}))
	check := "kubectl dc check --allowed-registries=" + public.Host
	harness.Contains(t, c.Fails(check+" --all"), "bad: problem", "settings has no key B", "Secret db does not", "PersistentVolumeClaim data",
		"ServiceAccount robot", "none:1: the registry answered 404", "good: ok", "1 of 2 configs")
	harness.Contains(t, c.Run(check+" good -o json"), `"verdict": "ok"`)
	harness.Contains(t, c.Feed(check+" -f -", c.Manifest(streamed(c, "new"))), "new: ok")
	refused, _ := c.Try(check+" -f -", c.Manifest(fixture.Config("new", fixture.Replicas(-1))))
	harness.Contains(t, refused, "problem: dry run", "spec.replicas")
}

func TestAdoptRestartsNoPodEvenIfInterrupted(t *testing.T) {
	c := cluster.Parallel(t)
	spec := fixture.Config("web").Spec
	c.OK(c.RCs.Create(c.Context(), &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ReplicationControllerSpec{Replicas: new(int32(3)), Template: spec.Template},
	}, metav1.CreateOptions{}))
	c.Until("it has its pods", func() bool { return len(c.PodUIDs("app=web")) == 3 })
	pods := c.PodUIDs("app=web")

	c.Run("kubectl dc adopt rc/web --dry-run")
	harness.Refused(t, errorOf(c.Configs.Get(c.Context(), "web", metav1.GetOptions{})), 404)
	harness.Contains(t, c.Fails("kubectl dc adopt rc/web --timeout=900ms"), "run the command again")
	c.Run("kubectl dc adopt rc/web")
	harness.Contains(t, c.Run("kubectl dc adopt rc/web"), "already a config")
	c.RolledOut("web", 1)
	c.StaysAt("web", 1)
	harness.Equal(t, "pods", c.PodUIDs("deployment=web-1"), pods)
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 3})
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
}

func TestExport(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Bounds("2", "0"), fixture.Hook("pre", abort, "true")))
	report, manifest, _ := strings.Cut(c.Run("kubectl dc export web"), "apiVersion: apps/v1")
	harness.Contains(t, report, "rollingParams.pre: a Deployment has no hooks")
	harness.Contains(t, manifest, "maxSurge: 2", "deploymentconfig: web")
	c.Feed("kubectl apply -f -", "apiVersion: apps/v1"+manifest)
	c.Run("kubectl rollout status deployment/web")
}
