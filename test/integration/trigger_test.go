package integration

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

var quickly = fixture.Annotated(extension.PollIntervalAnnotation, "1s")

// streamed is a config as OpenShift users write it, in a namespace whose streams are in the public registry.
func streamed(c *harness.Case, name string, edits ...fixture.Edit) *config {
	c.Run(fmt.Sprintf("kubectl annotate --overwrite namespace %s %s=%s/%[1]s", c.Namespace, extension.RegistryAnnotation, public.Host))
	return fixture.Config(name, append([]fixture.Edit{quickly, fixture.Image(" "), fixture.Follows("ImageStreamTag", "app:latest", true)}, edits...)...)
}

func following(tag string) *config {
	return fixture.Config("web", quickly, fixture.Image(" "), fixture.Follows("DockerImage", tag, true))
}

func imageOf(config *config) string { return config.Spec.Container("app").Image }

// TestTriggerTable carries out the table in the manual, row by row.
func TestTriggerTable(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/triggers.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^\| (yes|no) \| (yes|no) \| (yes|no) \| (.+?) \| (.+?) \| (.+?) \| (.+?) \|$`).FindAllStringSubmatch(string(manual), -1)
	harness.Equal(t, "rows", len(rows), 8)
	for _, row := range rows {
		t.Run(strings.Join(row[1:4], "-"), func(t *testing.T) {
			c := cluster.Parallel(t)
			automatic, configChange, present, version := row[1] == "yes", row[2] == "yes", row[3] == "yes", int64(0)
			expect := func(outcome string, err error) {
				t.Helper()
				switch outcome {
				case "400":
					harness.Refused(t, err, 400, "app:latest", "404")
				case "nothing":
					c.StaysAt("web", version)
				default:
					version++
					harness.Equal(t, "cause", string(c.RolledOut("web", version).Status.Details.Causes[0].Type), outcome)
				}
			}
			if present {
				public.Push(t, c.Namespace+"/app:latest")
			}
			c.Create(streamed(c, "web", func(c *config) {
				c.Spec.ImageTriggers()[0].Automatic = automatic
				if !configChange {
					c.Spec.Triggers = c.Spec.Triggers[1:]
				}
			}))
			expect(row[4], nil)
			expect(row[5], errorOf(c.Configs.Instantiate(c.Context(), "web", request("web"), metav1.CreateOptions{})))
			c.Edit("web", fixture.Version(2))
			expect(row[6], nil)
			public.Push(t, c.Namespace+"/app:latest")
			expect(row[7], nil)
		})
	}
}

func TestStreamWithoutARegistry(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Image("app"), fixture.Follows("ImageStreamTag", "app:latest", true)))
	c.Says("web", appsv1.DeploymentProgressing, "set the annotation dc-apiserver.io/image-registry")
	pushed := public.Push(t, c.Namespace+"/app:latest")
	streamed(c, "web")
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 1)), pushed)
}

func TestApplyingAgainChangesNothing(t *testing.T) {
	c := cluster.Parallel(t)
	pushed := public.Push(t, c.Namespace+"/app:latest")
	for name, way := range map[string]struct{ image, first, again, diff string }{
		"client": {" ", "apply", "apply", "diff"},
		"server": {"app", "apply --server-side", "apply --server-side", "diff --server-side"},
		"put":    {"", "create", "replace", ""},
	} {
		manifest := c.Manifest(streamed(c, name, fixture.Image(way.image)))
		c.Feed("kubectl "+way.first+" -f -", manifest)
		before := c.RolledOut(name, 1)
		output := c.Feed("kubectl "+way.again+" -f -", manifest)
		harness.Equal(t, "warned", strings.Contains(output, "keeps the image"), way.image == "app")
		harness.Equal(t, "generation and image", fmt.Sprint(c.Get(name).Generation, imageOf(c.Get(name))), fmt.Sprint(before.Generation, pushed))
		if way.diff != "" {
			c.Feed("kubectl "+way.diff+" -f -", manifest)
		}
	}
	for _, verb := range []string{"replace", "apply --server-side"} {
		c.Feed("kubectl "+verb+" -f -", c.Manifest(streamed(c, "server", fixture.Image("app"))))
	}

	manual := c.Manifest(streamed(c, "manual", fixture.Image("app"), func(c *config) { c.Spec.ImageTriggers()[0].Automatic = false }))
	c.Feed("kubectl apply -f -", manual)
	c.Run("kubectl dc latest manual")
	c.Feed("kubectl apply -f -", manual)
	harness.Equal(t, "image of a manual trigger", imageOf(c.RolledOut("manual", 1)), pushed)
	harness.Equal(t, "an image chosen by hand", imageOf(c.Edit("manual", fixture.Image(fixture.ImageV2))), fixture.ImageV2)

	elsewhere := public.Push(t, c.Namespace+"/app:stable")
	c.Edit("put", fixture.Image("placeholder"), func(c *config) { c.Spec.ImageTriggers()[0].From.Name = "app:stable" })
	harness.Equal(t, "image", imageOf(c.RolledOut("put", 2)), elsewhere)
}

func TestUndoSuspendsTheTrigger(t *testing.T) {
	c := cluster.Parallel(t)
	good := public.Push(t, c.Namespace+"/app:latest")
	c.Deploy(streamed(c, "web"))
	bad := public.Push(t, c.Namespace+"/app:latest")
	c.RolledOut("web", 2)
	c.Run("oc rollout undo dc/web")
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 3)), good)
	c.Says("web", appsv1.DeploymentTriggersSuspended, "oc set triggers dc/web --auto")
	c.StaysAt("web", 3)
	c.Run("oc set triggers dc/web --auto")
	resumed := c.RolledOut("web", 4)
	harness.Equal(t, "image", imageOf(resumed), bad)
	harness.Equal(t, "suspended", resumed.Status.Condition(appsv1.DeploymentTriggersSuspended).Status, "")
}

func TestPrivateRegistryAndTagHook(t *testing.T) {
	c := cluster.Parallel(t)
	private.Private.Store(true)
	pushed := private.Push(t, "shop/app:latest")
	c.Create(fixture.With(following(private.Host+"/shop/app:latest"), fixture.At("post", &appsv1.LifecycleHook{
		FailurePolicy: again, TagImages: []appsv1.TagImageHook{{To: corev1.ObjectReference{Kind: "DockerImage", Name: private.Host + "/live/app:prod"}}},
	}), fixture.Annotated(extension.PushSecretAnnotation, "push")))
	harness.Contains(t, c.Says("web", appsv1.DeploymentImagesResolved, "401").Message, "shop/app:latest", "pull secret", "--registry-config")

	login := func(name string) {
		c.OK(c.Kube.CoreV1().Secrets(c.Namespace).Create(c.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeDockerConfigJson,
			Data: map[string][]byte{corev1.DockerConfigJsonKey: private.DockerConfig(testregistry.Password)},
		}, metav1.CreateOptions{}))
	}
	login("pull")
	c.Run(`kubectl patch serviceaccount default -p {"imagePullSecrets":[{"name":"pull"}]}`)
	c.Says("web", appsv1.DeploymentProgressing, "the push secret push is missing")
	login("push")
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 1)), pushed)
	harness.Equal(t, "pushes of the tag", private.Count("PUT /v2/live/app/manifests/prod"), 1)
}

func TestBusyAndDeadRegistriesDelayNoOther(t *testing.T) {
	c := cluster.Parallel(t)
	pushed := busy.Push(t, "app:latest")
	busy.Break(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "8")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	dead.Push(t, "known:1")
	c.Deploy(fixture.With(following(dead.Host+"/known:1"), func(c *config) { c.Name = "known" }))
	dead.Break(testregistry.Hang)
	harness.Contains(t, c.Run("kubectl dc latest known"), "the last image known", "started revision 2")
	before := busy.Count("/manifests/latest")
	for i := range 20 {
		c.Create(fixture.With(following(fmt.Sprint(dead.Host, "/app:", i)), func(c *config) { c.Name = fmt.Sprint("dead", i) }))
	}
	c.Create(following(busy.Host + "/app:latest"))
	c.Says("web", appsv1.DeploymentImagesResolved, "429")
	busy.Break(nil)
	c.Holds("it is not asked again", 3*time.Second, func() bool { return busy.Count("/manifests/latest") == before+1 })
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 1)), pushed)
	c.Says("dead0", appsv1.DeploymentImagesResolved, "did not answer in time")
}

func TestReload(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap settings --from-literal=A=1")
	c.Run("kubectl create secret generic db --from-literal=PASSWORD=1")
	uses := func(c *config) {
		c.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "all", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}},
		}}}}
		c.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}}
	}
	recorded := func(name string) string {
		c.Deploy(fixture.Config(name, uses, fixture.Annotated(extension.ReloadAnnotation, "true")))
		return c.Await(name, "its sources are on record", func(c *config) bool { return c.Annotations[extension.ReloadStateAnnotation] != "" }).Annotations[extension.ReloadStateAnnotation]
	}
	harness.Equal(t, "two configs have the same digests", recorded("web") == recorded("twin"), false)
	c.Deploy(fixture.Config("plain", uses))

	c.Run("kubectl label configmap settings only=metadata")
	c.StaysAt("web", 1)
	c.Run(`kubectl patch configmap settings -p {"data":{"A":"2"}}`)
	harness.Equal(t, "message", c.RolledOut("web", 2).Status.Details.Message, "config change: ConfigMap settings")

	c.Edit("web", fixture.Paused(true))
	c.Run(`kubectl patch secret db -p {"stringData":{"PASSWORD":"2"}}`)
	c.Edit("web", fixture.Version(2))
	c.StaysAt("web", 2)
	c.Edit("web", fixture.Paused(false))
	harness.Equal(t, "message", c.RolledOut("web", 3).Status.Details.Message, "config change: Secret db")
	c.StaysAt("web", 3)
	harness.Equal(t, "version without reload", c.Get("plain").Status.LatestVersion, 1)
}

func TestOCSetTriggersKeepsTheKind(t *testing.T) {
	c := cluster.Parallel(t)
	public.Push(t, c.Namespace+"/app:latest")
	c.Deploy(following(public.Host + "/" + c.Namespace + "/app:latest"))
	c.Create(fixture.Config("short", fixture.Follows("DockerImage", "app:1", false)))
	for _, name := range []string{"web", "short"} {
		before := c.Get(name).Spec.ImageTriggers()[0].From
		// Only web's trigger may be automatic. The other image has a short name, which would be looked up on Docker Hub.
		for _, flags := range map[string][]string{"web": {"--manual", "--auto", "--from-config --remove"}, "short": {"--manual", "--from-config --remove"}}[name] {
			c.Run("oc set triggers dc/" + name + " " + flags)
			harness.Equal(t, name+" after "+flags, c.Get(name).Spec.ImageTriggers()[0].From, before)
		}
	}
	pushed := public.Push(t, c.Namespace+"/app:latest")
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 2)), pushed)
	edited := c.Edit("short", func(c *config) { c.Spec.ImageTriggers()[0].From.Kind = "ImageStreamTag" })
	harness.Equal(t, "kind after an edit", edited.Spec.ImageTriggers()[0].From.Kind, "ImageStreamTag")
}

func TestReloadIgnoresUnusedKeys(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl create configmap settings --from-literal=USED=1 --from-literal=OTHER=1")
	c.Deploy(fixture.Config("web", fixture.Annotated(extension.ReloadAnnotation, "true"), fixture.Container(func(c *corev1.Container) {
		c.Env = []corev1.EnvVar{{Name: "USED", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}, Key: "USED",
		}}}}
	})))
	c.Await("web", "its source is on record", func(c *config) bool { return strings.Contains(c.Annotations[extension.ReloadStateAnnotation], "used") })
	c.Run(`kubectl patch configmap settings -p {"data":{"OTHER":"2"}}`)
	c.StaysAt("web", 1)
	c.Run(`kubectl patch configmap settings -p {"data":{"USED":"2"}}`)
	c.RolledOut("web", 2)
}
