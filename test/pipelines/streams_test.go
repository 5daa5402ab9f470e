package pipelines

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	imagename "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

func TestTagPromotesAndRollsBack(t *testing.T) {
	c := cluster.Parallel(t)
	source, first := push(c, "latest")
	c.Create(following("app:prod"))
	c.Run("oc import-image app:test --confirm --from=" + source)
	c.Says("web", appsv1.DeploymentImagesResolved, "the image stream app has no tag prod")
	c.Run("oc tag app:test app:prod")
	runs(c, 1, first)

	_, second := push(c, "latest")
	harness.Contains(t, c.Run("oc import-image app:test --dry-run"), second)
	awaitTag(c, "app:test", first)
	c.Run("oc import-image app:test")
	c.StaysAt("web", 1)
	c.Run("oc tag app:test app:prod")
	runs(c, 2, second)
	harness.Contains(t, c.Run("oc describe is app"), "prod", second, first)
	harness.Contains(t, c.Run("oc describe istag app:prod"), second, "linux/amd64")
	harness.Contains(t, c.Run("kubectl get all"), "deploymentconfig.apps.openshift.io/web", "TAGS", "imagestream.image.openshift.io/app")

	_, digest, _ := strings.Cut(first, "@")
	harness.Contains(t, c.Run("oc get isimage -o json app@"+digest[:20]), `"8080/tcp"`, `"architecture": "amd64"`)
	c.Run("oc tag app@" + digest + " app:prod")
	runs(c, 3, first)
	harness.Contains(t, c.Fails("oc tag app@sha256:"+strings.Repeat("0", 64)+" app:prod"), "0000")
	c.Run("oc tag -d app:test")
	harness.Equal(t, "tags", c.Run("oc get istag -o name"), "imagestreamtag.image.openshift.io/app:prod\n")
}

func TestPromotionAfterAnUndoIsNotSilent(t *testing.T) {
	c := cluster.Parallel(t)
	c.Grant("releaser", "edit", "create imagestreams")
	c.Grant("viewer", "view", "get deploymentconfigs")
	promote := func(tag string) (image, output string) {
		source, image := push(c, tag)
		c.Run(fmt.Sprintf("oc import-image app:%s --confirm --from=%s", tag, source))
		return image, c.Run(fmt.Sprintf("oc tag app:%s app:prod --as=releaser", tag))
	}
	c.Create(following("app:prod"))
	first, _ := promote("1")
	runs(c, 1, first)
	second, output := promote("2")
	runs(c, 2, second)
	harness.Equal(t, "warned", strings.Contains(output, "Warning"), false)
	harness.Equal(t, "who caused it", c.Run("kubectl dc history web -o jsonpath={.items[1].history['by','trigger']}"), "releaser image trigger on app:prod")

	c.Run("oc rollout undo dc/web")
	runs(c, 3, first)
	c.Run("kubectl dc status web")
	third, output := promote("3")
	resume := fmt.Sprintf("kubectl dc set triggers web -n %s --auto", c.Namespace)
	harness.Contains(t, output, "Warning", "the config web does not roll out", resume)
	harness.Contains(t, c.Fails("kubectl dc status web"), resume)
	c.Says("web", appsv1.DeploymentImageHeldBack, resume)
	harness.Contains(t, c.Fails("kubectl dc status web --as=viewer"), resume)
	c.Run(resume)
	runs(c, 4, third)
	c.Run("kubectl dc status web --as=viewer")
}

func TestWhoMovesATagIsAnAuthor(t *testing.T) {
	c := cluster.Parallel(t)
	for _, user := range []string{"ann", "bob"} {
		c.Grant(user, "admin", "create deploymentconfigs --subresource=approve")
	}
	promote := func(tag, user string) string {
		source, image := push(c, tag)
		c.Run(fmt.Sprintf("oc import-image app:%s --confirm --from=%s", tag, source))
		c.Run(fmt.Sprintf("oc tag app:%s app:prod --as=%s", tag, user))
		return image
	}
	c.Create(following("app:prod"))
	runs(c, 1, promote("1", "ann"))
	c.ApplyPolicy("approvals: 1")

	c.Edit("web", fixture.Paused(true))
	for tag, user := range []string{"ann", "bob"} {
		image := promote(fmt.Sprint(tag+2), user)
		c.Await("web", "the trigger has the image", func(c *appsv1.DeploymentConfig) bool { return c.Spec.Template.Spec.Containers[0].Image == image })
	}
	c.Edit("web", fixture.Paused(false))
	c.AwaitsApproval("web", 2)
	harness.Equal(t, "who caused it", c.Run("kubectl dc history web -o jsonpath={.items[1].history.by}"), "bob")
	for _, user := range []string{"ann", "bob"} {
		harness.Contains(t, c.Fails("kubectl dc approve web --as="+user), user+" wrote a part of this change")
	}
	c.Run("kubectl dc approve web")
	c.RolledOut("web", 2)

	c.Run("oc set triggers dc/web --manual")
	promote("4", "ann")
	c.Run("oc rollout latest dc/web")
	c.AwaitsApproval("web", 3)
	harness.Contains(t, c.Fails("kubectl dc approve web --as=ann"), "ann wrote a part of this change")
}

func TestScheduledImportsAliasesAndFailures(t *testing.T) {
	c := cluster.Parallel(t)
	source := public.Host + "/" + c.Namespace + "/app:1"
	manifest := fmt.Sprintf(`
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata: {name: app, annotations: {dc-apiserver.io/poll-interval: 1s}}
spec:
  tags:
    - {name: latest, from: {kind: ImageStreamTag, name: "1"}}
    - {name: "1", from: {kind: DockerImage, name: %q}, importPolicy: {scheduled: true}}
    - {name: once, from: {kind: DockerImage, name: %[1]q}, generation: null}`, source)
	c.Feed("oc apply -f -", manifest)
	c.Create(following("app:latest"))
	c.Says("web", appsv1.DeploymentImagesResolved, "404")
	harness.Contains(t, c.Run("oc describe is app"), "Import failed (NotFound)")
	_, first := push(c, "1")
	runs(c, 1, first)
	awaitTag(c, "app:once", first)
	_, second := push(c, "1")
	runs(c, 2, second)

	c.Run("oc tag --alias app:latest app:stable")
	before := c.Run("oc get is app -o jsonpath={.metadata.generation}{.status}")
	c.Feed("oc apply -f -", manifest)
	c.Feed("kubectl apply --server-side -f -", strings.Replace(manifest, ", generation: null", "", 1))
	c.Holds("applying again imports nothing", 3*time.Second, func() bool { return c.Run("oc get is app -o jsonpath={.metadata.generation}{.status}") == before })
	awaitTag(c, "app:stable", second)
	harness.Contains(t, c.Fails(`oc patch is app -p {"spec":{"tags":[{"name":"1","from":{"kind":"ImageStreamTag","name":"stable"}}]}}`), "circle")
}

func TestRepositoryIsImported(t *testing.T) {
	c := cluster.Parallel(t)
	source, one := push(c, "1")
	_, two := push(c, "2")
	repository := strings.TrimSuffix(source, ":1")
	c.Run("oc import-image all --all --confirm --from=" + repository)
	c.Feed("oc create -f -", fmt.Sprintf(`{"apiVersion":"image.openshift.io/v1","kind":"ImageStream","metadata":{"name":"old"},"spec":{"dockerImageRepository":%q}}`, repository))
	for _, name := range []string{"all", "old"} {
		awaitTag(c, name+":1", one)
		awaitTag(c, name+":2", two)
	}
}

func TestImportOfARepositoryTakesTheHighestVersionsOfAllPages(t *testing.T) {
	c := cluster.Parallel(t)
	source, _ := push(c, "9")
	repository := strings.TrimSuffix(source, ":9")
	ref, err := imagename.NewTag(source)
	c.Must(err)
	image, err := remote.Get(ref)
	c.Must(err)
	for minor := range 1100 {
		c.Must(remote.Tag(ref.Tag(fmt.Sprint("1.", minor)), image))
	}
	c.Run("oc import-image all --all --confirm --from=" + repository)
	want := []string{"9"}
	for minor := 1051; minor < 1100; minor++ {
		want = append(want, fmt.Sprint("1.", minor))
	}
	harness.Equal(t, "tags", slices.Sorted(strings.FieldsSeq(c.Run("oc get is all -o jsonpath={.status.tags[*].tag}"))), slices.Sorted(slices.Values(want)))
}

func TestExportsAndBareTagsImportNothing(t *testing.T) {
	c := cluster.Parallel(t)
	source, first := push(c, "latest")
	manifest := fmt.Sprintf("---\n{apiVersion: image.openshift.io/v1, kind: ImageStream, metadata: {name: app}, spec: {tags: [{name: live, generation: 41, from: {kind: DockerImage, name: %q}}]}}", source)
	c.Feed("oc apply -f -", manifest)
	awaitTag(c, "app:live", first)
	push(c, "latest")
	c.Feed("oc apply -f -", manifest)
	c.OK(images(c).ImageV1().ImageStreamTags(c.Namespace).Update(c.Context(), &imagev1.ImageStreamTag{
		ObjectMeta: metav1.ObjectMeta{Name: "app:live", Annotations: map[string]string{"tested": "yes"}},
	}, metav1.UpdateOptions{}))
	c.Holds("the tag keeps its source and image", 2*time.Second, func() bool {
		return c.Run("oc get istag app:live -o jsonpath={.tag.from.name},{.image.dockerImageReference},{.tag.annotations.tested}") == source+","+first+",yes"
	})
}

func TestImportsUseThePullSecretsAndThePolicy(t *testing.T) {
	c := cluster.Parallel(t)
	pushed := private.Push(t, "shop/app:latest")
	harness.Contains(t, c.Fails("kubectl dc tag "+private.Host+"/shop/app app:latest"), "401")
	c.OK(c.Kube.CoreV1().Secrets(c.Namespace).Create(c.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "pull"}, Type: corev1.SecretTypeDockerConfigJson,
		Data: map[string][]byte{corev1.DockerConfigJsonKey: private.DockerConfig(testregistry.Password)},
	}, metav1.CreateOptions{}))
	awaitTag(c, "app:latest", pushed)
	harness.Contains(t, c.Fails("kubectl dc tag unlisted.invalid/app app:other"), "allowed-registries")
}

func TestAnotherNamespacesStreamNeedsRights(t *testing.T) {
	test := cluster.Parallel(t)
	prod := cluster.Case(t)
	source, pinned := push(test, "latest")
	test.Run("kubectl dc tag " + source + " app:ready")
	prod.Grant("releaser", "edit", "create imagestreams")
	stream := `{"apiVersion":"image.openshift.io/v1","kind":"ImageStream","metadata":{"name":"app"},` +
		`"spec":{"tags":[{"name":"live","from":{"kind":"ImageStreamTag","namespace":"` + test.Namespace + `","name":"app:ready"}}]}}`
	output, _ := prod.Try("oc create --as=releaser -f -", stream)
	harness.Contains(t, output, "Forbidden", "releaser may not get")
	test.Grant("reader", "view", "get imagestreams")
	prod.Grant("reader", "edit", "create imagestreams")
	prod.Run("oc tag --as=reader " + test.Namespace + "/app:ready app:live")
	awaitTag(prod, "app:live", pinned)

	prod.Create(following("app:ready", func(c *appsv1.DeploymentConfig) { c.Spec.ImageTriggers()[0].From.Namespace = test.Namespace }))
	refusal := prod.Says("web", appsv1.DeploymentImagesResolved, "the service account default may not get")
	prod.Fails("oc rollout latest dc/web")
	prod.Create(following("none:ready", func(c *appsv1.DeploymentConfig) {
		c.Name, c.Spec.ImageTriggers()[0].From.Namespace = "probe", test.Namespace
	}))
	ofMissing := prod.Says("probe", appsv1.DeploymentImagesResolved, "none:ready")
	harness.Equal(t, "the answer for a missing stream", ofMissing.Reason+strings.ReplaceAll(ofMissing.Message, "none", "app"), refusal.Reason+refusal.Message)
	test.Run("oc policy add-role-to-user system:image-puller system:serviceaccount:" + prod.Namespace + ":default")
	runs(prod, 1, pinned)
}

func TestTriggerWithoutAStreamAsksTheRegistry(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run(fmt.Sprintf("kubectl annotate namespace %s %s=%s/%[1]s", c.Namespace, extension.RegistryAnnotation, public.Host))
	_, first := push(c, "latest")
	c.Create(following("app:latest"))
	runs(c, 1, first)
	_, second := push(c, "latest")
	harness.Contains(t, c.Run("kubectl dc refresh web"), "started revision 2")
	runs(c, 2, second)
	harness.Contains(t, c.Run("kubectl dc refresh web"), "latest images")

	source, third := push(c, "other")
	c.Run("kubectl dc tag " + source + " app:latest")
	runs(c, 3, third)
	_, fourth := push(c, "other")
	c.Run("kubectl dc refresh web")
	runs(c, 4, fourth)
	_, fifth := push(c, "other")
	harness.Contains(t, c.Run("kubectl dc refresh app"), fifth)
}

func TestPluginTags(t *testing.T) {
	c := cluster.Parallel(t)
	source, pinned := push(c, "latest")
	harness.Contains(t, c.Fails("kubectl dc tag ap:test app:prod"), "does not exist")
	harness.Contains(t, c.Run("kubectl dc tag "+source+" app:test"), pinned)
	c.Run("oc annotate istag app:test why=ready")
	c.Run("kubectl dc tag app:test app:dry --dry-run")
	c.Run("kubectl dc tag app:test app:prod copy:one")
	c.Run("kubectl dc tag --alias app:prod app:stable")
	c.Run("kubectl dc tag -d app:prod")
	harness.Equal(t, "tags", c.Run("kubectl get istag -o jsonpath={.items[*].metadata.name}{.items[*].metadata.annotations}"), `app:stable app:test copy:one{"why":"ready"}`)
}

func TestHookTagsAStream(t *testing.T) {
	c := cluster.Parallel(t)
	source, pinned := push(c, "latest")
	hook := func(namespace string) fixture.Edit {
		return fixture.At("post", &appsv1.LifecycleHook{FailurePolicy: appsv1.LifecycleHookFailurePolicyAbort, TagImages: []appsv1.TagImageHook{
			{To: corev1.ObjectReference{Kind: "ImageStreamTag", Namespace: namespace, Name: "app:deployed"}},
		}})
	}
	c.Deploy(fixture.Config("web", fixture.Image(source), hook("")))
	awaitTag(c, "app:deployed", pinned)
	c.Edit("web", fixture.Version(2), hook(metav1.NamespaceDefault))
	c.Says("web", appsv1.DeploymentStalled, "may not update imagestreamtags")
}

func TestAnnotationTriggersBuiltInWorkloads(t *testing.T) {
	c := cluster.Parallel(t)
	source, first := push(c, "latest")
	const pod = "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: side, image: fixed}, {name: app, image: placeholder}]%s}}"
	selected := "selector: {matchLabels: {app: a}}, " + fmt.Sprintf(pod, "")
	for kind, spec := range map[string]string{"apps/v1 Deployment": selected, "apps/v1 StatefulSet": selected, "apps/v1 DaemonSet": selected,
		"batch/v1 CronJob": "schedule: '@yearly', jobTemplate: {spec: {" + fmt.Sprintf(pod, ", restartPolicy: Never") + "}}",
	} {
		version, kind, _ := strings.Cut(kind, " ")
		c.Feed("kubectl create -f -", fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: a}, spec: {%s}}", version, kind, spec))
		c.Run("oc set triggers " + kind + "/a --from-image=app:live -c app")
	}
	harness.Contains(t, c.AwaitEvent("ImageTriggerFailed"), "does not exist")
	awaitImages := func(want ...string) {
		c.Until(fmt.Sprint("the images are ", want), func() bool {
			return c.Run("kubectl get deployments,statefulsets,daemonsets,cronjobs -o jsonpath={..image}") == "fixed "+strings.Join(want, " fixed ")
		})
	}
	c.Run("oc tag " + source + " app:live")
	awaitImages(first, first, first, first)
	c.Run("oc set triggers deployment/a --manual")
	_, second := push(c, "latest")
	c.Run("oc import-image app:live")
	awaitImages(first, second, second, second)
}

func TestAnnotationKeepsTheOrderOfContainers(t *testing.T) {
	c := cluster.Parallel(t)
	c.Run("kubectl dc tag --reference example.com/app:a app:a")
	c.Run("kubectl dc tag --reference example.com/app:b app:b")
	trigger := func(tag string, index int) string {
		return fmt.Sprintf(`{"from":{"kind":"ImageStreamTag","name":"app:%s"},"fieldPath":"spec.template.spec.containers[%d].image"}`, tag, index)
	}
	c.Run("kubectl create deployment web --image=first --image=second")
	c.Run("kubectl annotate deployment web image.openshift.io/triggers=[" + trigger("b", 1) + "," + trigger("a", 0) + "," + trigger("b", 0) + "]")
	harness.Contains(t, c.AwaitEvent("ImageTriggerFailed"), "an earlier trigger")
	settled := func() bool {
		return c.Run("kubectl get deployment web -o jsonpath={.metadata.generation}:{..containers[*].name}:{..image}") == "3:first second:example.com/app:a example.com/app:b"
	}
	c.Until("each container has its image", settled)
	c.Holds("nothing changes again", 2*time.Second, settled)
}

func TestStreamLimits(t *testing.T) {
	c := cluster.Parallel(t)
	crowded := &imagev1.ImageStream{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: imagev1.ImageStreamSpec{Tags: make([]imagev1.TagReference, 1001)}}
	_, err := images(c).ImageV1().ImageStreams(c.Namespace).Create(c.Context(), crowded, metav1.CreateOptions{})
	harness.Refused(t, err, 422, "at most 1000")
	_, err = images(c).ImageV1().ImageStreamImports(c.Namespace).Create(c.Context(), &imagev1.ImageStreamImport{
		ObjectMeta: crowded.ObjectMeta, Spec: imagev1.ImageStreamImportSpec{Images: make([]imagev1.ImageImportSpec, 51)},
	}, metav1.CreateOptions{})
	harness.Refused(t, err, 422, "at most 50")
	harness.Contains(t, c.Run("kubectl explain is.spec.tags.importPolicy.scheduled"), "registry polled")
}
