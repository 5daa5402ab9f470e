package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func mounting(claim string) fixture.Edit {
	return func(c *config) {
		c.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}}
	}
}

const claimManifest = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"

func TestPreflightStopsNoPodUntilAllExists(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Recreate, fixture.Annotated(extension.PreflightAnnotation, "true")))
	pods := c.PodUIDs("deployment=web-1")
	c.Edit("web", fixture.EnvFrom("settings"), mounting("data"))
	c.Says("web", appsv1.DeploymentProgressing, "the ConfigMap settings does not exist")
	c.Run("kubectl create configmap settings")
	c.Says("web", appsv1.DeploymentProgressing, "the PersistentVolumeClaim data does not exist")
	harness.Equal(t, "old pods", c.PodUIDs("deployment=web-1"), pods)

	pod := c.Pod("web-2-preflight-1", corev1.PodSucceeded)
	c.Run("kubectl label namespace " + c.Namespace + " pod-security.kubernetes.io/enforce=restricted")
	c.OK(c.Pods.Create(c.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "restricted"}, Spec: pod.Spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
	c.Run("kubectl label namespace " + c.Namespace + " pod-security.kubernetes.io/enforce-")

	c.Feed("kubectl create -f -", claimManifest)
	c.RolledOut("web", 2)
	c.Until("the preflight's pod is gone", func() bool { return len(c.PodUIDs(revision.HelperTypeLabel)) == 0 })
}

func TestPreflightFitsAFullQuotaOrSaysWhyNot(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Recreate, fixture.Annotated(extension.PreflightAnnotation, "true"), fixture.Container(func(c *corev1.Container) {
		c.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
	})))
	c.Run("kubectl create quota memory --hard=limits.memory=64Mi")
	c.Run("kubectl wait quota/memory --for=jsonpath={.status.used}")
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)

	c.Run("kubectl create quota pods --hard=pods=1")
	c.Run("kubectl wait quota/pods --for=jsonpath={.status.used}")
	c.Edit("web", fixture.Version(3))
	c.Says("web", appsv1.DeploymentProgressing, "exceeded quota: pods")
	c.AwaitSizes(harness.Sizes{"web-1": 0, "web-2": 1, "web-3": 0})
}

func TestSurgeOntoAReadWriteOnceClaimGetsAWarning(t *testing.T) {
	c := cluster.Parallel(t)
	c.Feed("kubectl create -f -", claimManifest)
	apply := func(edit fixture.Edit) string {
		return c.Feed("kubectl apply --dry-run=server -f -", c.Manifest(fixture.Config("web", mounting("data"), edit)))
	}
	harness.Contains(t, apply(fixture.Bounds("1", "0")), "Warning", "the claim data is ReadWriteOnce")
	for _, safe := range []fixture.Edit{fixture.Bounds("0", "1"), fixture.Recreate} {
		if output := apply(safe); strings.Contains(output, "Warning") {
			t.Error(output)
		}
	}
}

func secretVariables(name string) fixture.Edit {
	return fixture.Container(func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}
	})
}

func TestNothingWaitsForASecretThatAStartingPodCreates(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Recreate, fixture.Annotated(extension.PreflightAnnotation, "true"), fixture.Annotated(extension.CopiesAnnotation, "all")))
	secretOf := func(revisionName string) string {
		return c.Revision(revisionName).Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name
	}
	c.Edit("web", secretVariables("synced"), func(c *config) {
		c.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "vault", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
			Driver: "secrets-store.csi.k8s.io", NodePublishSecretRef: &corev1.LocalObjectReference{Name: "login"},
		}}}}
	})
	c.Says("web", appsv1.DeploymentProgressing, "the Secret login does not exist")
	harness.Contains(t, c.Fails("kubectl dc check web --allowed-registries=none.invalid"), "warning: references: the Secret synced", "problem: references: the Secret login")
	c.Run("kubectl create secret generic login")
	c.RolledOut("web", 2)
	harness.Equal(t, "the Secret", secretOf("web-2"), "synced")

	// The rollout counts on an init container to create the Secret only if its service account may do so.
	c.Edit("web", secretVariables("issued"), func(c *config) {
		c.Spec.Template.Spec.Volumes, c.Spec.Template.Spec.InitContainers = nil, []corev1.Container{{Name: "issue", Image: fixture.ImageV1}}
	})
	c.Says("web", appsv1.DeploymentProgressing, "it waits for the Secret issued")
	c.Run("kubectl create rolebinding issuer --clusterrole=edit --serviceaccount=" + c.Namespace + ":default")
	c.RolledOut("web", 3)
	harness.Equal(t, "the Secret", secretOf("web-3"), "issued")
}

func TestCheckFindsAMissingKeyOfAVolume(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap files --from-literal=page=one")
	files := corev1.LocalObjectReference{Name: "files"}
	c.Create(fixture.Config("web", fixture.Manual, func(c *config) {
		c.Spec.Template.Spec.Volumes = []corev1.Volume{
			{Name: "plain", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: files, Items: []corev1.KeyToPath{{Key: "logo", Path: "a"}}}}},
			{Name: "projected", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
				{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: files, Items: []corev1.KeyToPath{{Key: "page", Path: "a"}, {Key: "style", Path: "b"}}}},
			}}}},
		}
	}))
	harness.Contains(t, c.Fails("kubectl dc check web --allowed-registries=none.invalid"), "has no key logo", "has no key style")
}
