package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsv1ac "github.com/dc-apiserver/dc-apiserver/pkg/generated/applyconfiguration/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestDiscoveryAndOpenAPI(t *testing.T) {
	c := cluster.Parallel(t)
	served, err := c.Kube.Discovery().ServerResourcesForGroupVersion("apps.openshift.io/v1")
	c.Must(err)
	kinds := map[string]string{}
	for _, resource := range served.APIResources {
		kinds[strings.TrimPrefix(resource.Name, "deploymentconfigs")] = resource.Kind
	}
	harness.Equal(t, "kinds", kinds, map[string]string{
		"": "DeploymentConfig", "/status": "DeploymentConfig", "/scale": "Scale", "/log": "DeploymentLog", "/rollback": "DeploymentConfigRollback",
		"/instantiate": "DeploymentRequest", "/cancel": "DeploymentRequest", "/retry": "DeploymentRequest", "/approve": "DeploymentApproval",
		"/reject": "DeploymentApproval", "/override": "DeploymentApproval", "/diff": "DeploymentConfig", "/notify": "DeploymentConfig", "/queries": "DeploymentConfig",
	})
	for _, output := range []string{"plaintext", "plaintext-openapiv2"} {
		c.Until("kubectl explains a field in "+output, func() bool {
			text, _ := c.Try("kubectl explain dc.spec.strategy.rollingParams.timeoutSeconds --output="+output, "")
			return strings.Contains(text, "<integer>")
		})
	}
	harness.Contains(t, c.Run("kubectl explain deployment.spec.template.spec.containers.image --output=plaintext-openapiv2"), "<string>")
}

func TestTable(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), func(c *config) { c.Spec.Test = true }))
	c.Await("web", "its pods are gone", func(web *config) bool { return web.Status.Replicas == 0 })
	harness.Equal(t, "table", strings.Join(strings.Fields(c.Run("kubectl get dc -o wide")), " "),
		"NAME REVISION DESIRED CURRENT TRIGGERED BY CONTAINERS IMAGES SELECTOR READY STATUS web 1 2 (during test) 0 config app example.com/app:v1 app=web 0/0 Idle")
	harness.Contains(t, c.Run("kubectl get all"), "deploymentconfig.apps.openshift.io/web")
}

func TestSpecAndStatusStayApart(t *testing.T) {
	c := cluster.Parallel(t)
	created := c.Create(fixture.Config("web", fixture.Manual, func(c *config) { c.Status.LatestVersion = 7 }))
	harness.Equal(t, "version", created.Status.LatestVersion, 0)
	skipped := c.Edit("web", func(c *config) { c.Status.LatestVersion, c.Labels = 2, map[string]string{"a": "b"} })
	harness.Equal(t, "version and generation", []int64{skipped.Status.LatestVersion, skipped.Generation}, []int64{0, 1})
	raised := c.Edit("web", func(c *config) { c.Status.LatestVersion = 1 })
	harness.Equal(t, "version and generation", []int64{raised.Status.LatestVersion, raised.Generation}, []int64{1, 2})

	patchStatus := func(patch string) (*config, error) {
		return c.Configs.Patch(c.Context(), "web", types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	}
	patched, err := patchStatus(`{"spec":{"replicas":9},"metadata":{"labels":{"a":"c"}}}`)
	c.Must(err)
	harness.Equal(t, "replicas and label", fmt.Sprint(patched.Spec.Replicas, patched.Labels), "1 map[a:b]")
	harness.Refused(t, errorOf(patchStatus(`{"status":{"latestVersion":0}}`)), 422, "status.latestVersion")
	harness.Refused(t, errorOf(c.Configs.Update(c.Context(), created, metav1.UpdateOptions{})), 409)
}

func TestPatchTypesAndApply(t *testing.T) {
	c := cluster.Parallel(t)
	manifest := c.Manifest(fixture.Config("web", fixture.Manual))
	c.Feed("kubectl apply --server-side -f -", manifest)
	c.Feed("kubectl apply --server-side -f -", manifest)
	harness.Equal(t, "generation", c.Get("web").Generation, 1)
	c.Run("kubectl scale dc/web --replicas=2")
	conflict, _ := c.Try("kubectl apply --server-side -f -", manifest)
	harness.Contains(t, conflict, "conflict", "scale", ".spec.replicas")

	owned, err := appsv1ac.ExtractDeploymentConfig(c.Get("web"), "kubectl")
	c.Must(err)
	if owned.Spec.Replicas != nil || owned.Status != nil || len(owned.Spec.Template.Spec.Containers) != 1 {
		t.Errorf("kubectl should own the template and neither replicas nor status, but owns %+v", owned)
	}

	for kind, patch := range map[types.PatchType]string{
		types.JSONPatchType:           `[{"op":"replace","path":"/spec/replicas","value":3}]`,
		types.MergePatchType:          `{"spec":{"minReadySeconds":4}}`,
		types.StrategicMergePatchType: `{"spec":{"template":{"spec":{"containers":[{"name":"side","image":"side"}]}}}}`,
	} {
		c.OK(c.Configs.Patch(c.Context(), "web", kind, []byte(patch), metav1.PatchOptions{}))
	}
	spec := c.Get("web").Spec
	harness.Equal(t, "patched fields", []int{int(spec.Replicas), int(spec.MinReadySeconds), len(spec.Containers())}, []int{3, 4, 2})
	harness.Refused(t, errorOf(c.Configs.Patch(c.Context(), "web", types.MergePatchType, []byte(`{"spec":{"replicaz":1}}`),
		metav1.PatchOptions{FieldValidation: "Strict"})), 422, "replicaz")
}

func TestCollections(t *testing.T) {
	c := cluster.Parallel(t)
	for _, name := range []string{"a", "b", "c"} {
		c.Create(fixture.Config(name, fixture.Manual, func(c *config) {
			c.Labels, c.Finalizers = map[string]string{"odd": fmt.Sprint(name != "b")}, map[string][]string{"a": {"example.com/hold"}}[name]
		}))
	}
	var page *appsv1.DeploymentConfigList
	names := func(options metav1.ListOptions) (joined string) {
		var err error
		page, err = c.Configs.List(c.Context(), options)
		c.Must(err)
		for _, item := range page.Items {
			joined += item.Name
		}
		return joined
	}
	harness.Equal(t, "by label", names(metav1.ListOptions{LabelSelector: "odd=true"}), "ac")
	harness.Equal(t, "by name", names(metav1.ListOptions{FieldSelector: "metadata.name=b"}), "b")
	harness.Equal(t, "first page", names(metav1.ListOptions{Limit: 2}), "ab")
	harness.Equal(t, "second page", names(metav1.ListOptions{Limit: 2, Continue: page.Continue}), "c")

	stream, err := c.Configs.Watch(c.Context(), metav1.ListOptions{
		SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	c.Must(err)
	defer stream.Stop()
	for _, want := range []watch.EventType{watch.Added, watch.Added, watch.Added, watch.Bookmark} {
		harness.Equal(t, "streamed event", (<-stream.ResultChan()).Type, want)
	}

	c.Must(c.Configs.DeleteCollection(c.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "odd=true"}))
	harness.Equal(t, "held by a finalizer", names(metav1.ListOptions{}), "ab")
	c.Edit("a", func(c *config) { c.Finalizers = nil })
	harness.Equal(t, "left", names(metav1.ListOptions{}), "b")
}

func TestHostJudgesWhatBecomesPods(t *testing.T) {
	c := cluster.Parallel(t)
	badEnv := []corev1.EnvVar{{Name: "A", Value: "x", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
	stored := c.Create(fixture.Config("stored", fixture.Manual))
	stored.ResourceVersion = ""
	for at, edit := range map[string]fixture.Edit{
		"spec.template.spec.containers[0].image": fixture.Image(""),
		"spec.template.spec.containers[0].volumeMounts[0].name": fixture.Container(func(c *corev1.Container) {
			c.VolumeMounts = []corev1.VolumeMount{{Name: "missing", MountPath: "/data"}}
		}),
		"spec.template.metadata.annotations": func(c *config) { c.Spec.Template.Annotations = map[string]string{"a b": ""} },
		"spec.strategy.rollingParams.pre.execNewPod.env[0].valueFrom": fixture.At("pre",
			&appsv1.LifecycleHook{FailurePolicy: abort, ExecNewPod: &appsv1.ExecNewPodHook{Command: []string{"true"}, Env: badEnv}}),
		"the limit is 229376 bytes": fixture.Container(func(c *corev1.Container) { c.Args = []string{strings.Repeat("x", 230_000)} }),
	} {
		harness.Refused(t, errorOf(c.Configs.Create(c.Context(), fixture.Config("web", edit), metav1.CreateOptions{})), 422, at)
		harness.Refused(t, errorOf(c.Configs.Update(c.Context(), fixture.With(stored, edit), metav1.UpdateOptions{})), 422, at)
	}
	harness.Contains(t, c.Feed("kubectl apply -f -", c.Manifest(fixture.Config("web", fixture.Annotated("dc-apiserver.io/typo", "1")))),
		"Warning: metadata.annotations[dc-apiserver.io/typo]")
}

func TestTheLargestConfigRollsOut(t *testing.T) {
	c := cluster.Parallel(t)
	large := fixture.Container(func(c *corev1.Container) { c.Args = []string{strings.Repeat("<", 227_000)} })
	name := strings.Repeat("n", 58)
	c.Deploy(fixture.Config(name, large, fixture.Hook("post", abort, "true")))
	c.Pod(name+"-1-hook-post", corev1.PodSucceeded)
}

func TestExamplesAreAccepted(t *testing.T) {
	c := cluster.Parallel(t)
	output := c.Run("kubectl apply --dry-run=server -f ../../artifacts/examples")
	if strings.Contains(output, "Warning") || !strings.Contains(output, "web created") {
		t.Error(output)
	}
}

func TestClientWorksFromAnotherModule(t *testing.T) {
	c := cluster.Parallel(t)
	const module = "github.com/dc-apiserver/dc-apiserver"
	dir := t.TempDir()
	for _, file := range []string{"go.mod", "go.sum", "artifacts/examples/goclient/main.go"} {
		content, err := os.ReadFile(filepath.Join(localcluster.Root(), file))
		c.Must(err)
		c.Must(os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o600))
	}
	goCommand := func(args ...string) string {
		command := exec.CommandContext(c.Context(), "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "KUBECONFIG="+c.Kubeconfig)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		return string(output)
	}
	goCommand("mod", "edit", "-module=example.com/outside", "-require="+module+"@v0.0.0", "-replace="+module+"="+localcluster.Root())
	harness.Contains(t, goCommand("run", ".", "--namespace", c.Namespace), `"hello-1" successfully rolled out`)
	for linked := range strings.FieldsSeq(goCommand("list", "-deps", ".")) {
		if strings.HasPrefix(linked, "k8s.io/apiserver") || strings.HasPrefix(linked, "go.etcd.io") {
			t.Errorf("the client links %s", linked)
		}
	}
}
