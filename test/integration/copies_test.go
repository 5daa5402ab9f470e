package integration

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// modeOf returns the name and the value of the ConfigMap that a revision's pods get.
func modeOf(c *harness.Case, revisionName string) (name, mode string) {
	name = c.Revision(revisionName).Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
	configMap, err := c.Kube.CoreV1().ConfigMaps(c.Namespace).Get(c.Context(), name, metav1.GetOptions{})
	c.Must(err)
	harness.Equal(c, name+" is immutable", configMap.Immutable, new(true))
	return name, configMap.Data["MODE"]
}

func setMode(c *harness.Case, mode string) {
	c.Run(fmt.Sprintf(`kubectl patch configmap settings -p {"data":{"MODE":%q}}`, mode))
}

func TestConfigurationGoesBackWithItsRevision(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps"),
		fixture.Annotated(extension.ReloadAnnotation, "true"), func(c *config) { c.Spec.RevisionHistoryLimit = new(int32(1)) }))
	c.Says("web", appsv1.DeploymentProgressing, "ConfigMap settings")
	c.Run("kubectl create configmap settings --from-literal=MODE=good")
	c.RolledOut("web", 1)
	good, _ := modeOf(c, "web-1")
	c.Run("kubectl create configmap theirs")
	c.Run("kubectl label configmap theirs dc-apiserver.io/snapshot-for=web")

	setMode(c, "bad")
	harness.Equal(t, "the config's source", c.RolledOut("web", 2).Spec.Container("app").EnvFrom[0].ConfigMapRef.Name, "settings")
	bad, mode := modeOf(c, "web-2")
	harness.Equal(t, "mode", mode, "bad")

	c.Run("oc rollout undo dc/web")
	c.RolledOut("web", 3)
	name, mode := modeOf(c, "web-3")
	harness.Equal(t, "after the undo", []string{name, mode}, []string{good, "good"})
	c.StaysAt("web", 3)

	setMode(c, "better")
	c.RolledOut("web", 4)
	c.Until("the unused copy is gone", func() bool { return !strings.Contains(c.Run("kubectl get configmaps"), bad) })
	c.Run("kubectl get configmaps settings theirs " + good)
	c.Run("kubectl delete dc web")
	c.Until("the copies go with their config", func() bool { return !strings.Contains(c.Run("kubectl get configmaps"), "settings-") })
}

func TestCopiesOfAllCoverSecretsVolumesAndHooks(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create secret generic login --from-literal=password=one")
	c.Run("kubectl create configmap files --from-literal=page=one")
	named := func(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }
	c.Create(fixture.Config("web", fixture.Annotated(extension.CopiesAnnotation, "all"), fixture.Hook("pre", abort, "sleep"), func(c *config) {
		pod := &c.Spec.Template.Spec
		pod.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named("login"), Key: "password"}}}}
		pod.Volumes = []corev1.Volume{{Name: "all", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: named("files")}},
			{Secret: &corev1.SecretProjection{LocalObjectReference: named("extra"), Optional: new(true)}},
		}}}}}
	}))
	copied := c.Pod("web-1-hook-pre", corev1.PodRunning).Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef.Name
	c.Run("kubectl delete secret/login configmap/files")
	harness.Equal(t, "the hook's password", c.Run("kubectl get secret -o jsonpath={.data.password} "+copied), base64.StdEncoding.EncodeToString([]byte("one")))
	sources := c.Revision("web-1").Spec.Template.Spec.Volumes[0].Projected.Sources
	harness.Equal(t, "the page", c.Run("kubectl get configmap -o jsonpath={.data.page} "+sources[0].ConfigMap.Name), "one")
	c.Run("kubectl create secret generic extra")
	harness.Contains(t, c.Fails("kubectl get secret "+sources[1].Secret.Name), "not found")
}

func TestMissingKeyWaitsAndTheRunningCanaryCanBeCancelled(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap settings")
	c.Deploy(fixture.Config("web", fixture.Annotated(extension.CopiesAnnotation, "configmaps"), fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	c.Edit("web", fixture.Container(func(c *corev1.Container) {
		c.Env[0] = corev1.EnvVar{Name: "MODE", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}, Key: "MODE"}}}
	}))
	c.Says("web", appsv1.DeploymentProgressing, "the key MODE of the ConfigMap settings")
	c.Fails("kubectl dc approve web")
	c.Run("kubectl dc cancel web")
	c.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 0})
	setMode(c, "late")
	c.AwaitsApproval("web", 3)
}

func TestDeletedCopyIsMadeAgainOrReported(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap settings --from-literal=MODE=good")
	c.Deploy(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps"), fixture.Container(func(c *corev1.Container) {
		c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}, Optional: new(true)}})
	})))
	name, _ := modeOf(c, "web-1")
	awaitCopy := func() {
		c.UntilSucceeds("the copy is back", "kubectl get configmap "+name)
		_, mode := modeOf(c, "web-1")
		harness.Equal(t, "mode", mode, "good")
		c.Until("it is healthy", func() bool { return strings.Contains(c.Run("kubectl get dc web -o wide"), "Healthy") })
	}
	c.Run("kubectl delete configmap --wait=false " + name)
	awaitCopy()

	setMode(c, "other")
	c.Run("kubectl delete configmap " + name)
	c.Says("web", appsv1.DeploymentConfigurationLost, "new pods of web-1 lack their ConfigMap settings")
	harness.Contains(t, c.Run("kubectl get dc web -o wide"), "Degraded")
	harness.Contains(t, c.Fails("kubectl dc status web"), name, "kubectl dc latest web")
	setMode(c, "good")
	awaitCopy()
	c.StaysAt("web", 1)
}

func TestUndoFindsItsCopiesInARevisionThatAWebhookHasChanged(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap settings --from-literal=MODE=good")
	c.Deploy(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
	c.EditRevision("web-1", func(r *revision.Revision) {
		r.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "mesh", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "mesh"}}}}
	})
	setMode(c, "bad")
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	c.Run("kubectl dc undo web")
	c.RolledOut("web", 3)
	_, mode := modeOf(c, "web-3")
	harness.Equal(t, "mode", mode, "good")
}
