package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

func TestScale(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	stale, err := c.Configs.GetScale(c.Context(), "web", metav1.GetOptions{})
	c.Must(err)
	harness.Equal(t, "selector", stale.Status.Selector, "app=web,deploymentconfig=web")

	c.Fails("kubectl scale dc/web --current-replicas=5 --replicas=2")
	c.Run("kubectl scale dc/web --current-replicas=1 --replicas=2 --timeout=1m")
	c.RolledOut("web", 1)
	c.Fails("kubectl scale dc/web --replicas=3 --resource-version=" + stale.ResourceVersion)
	harness.Refused(t, errorOf(c.Configs.UpdateScale(c.Context(), "web", stale, metav1.UpdateOptions{})), 409)

	put := func(body string) *restclient.Request { return path(c, "PUT", "web", "scale").Body([]byte(body)) }
	const old = `{"apiVersion":"extensions/v1beta1","kind":"Scale","metadata":{"name":%q},"spec":{"replicas":%d}}`
	harness.Refused(t, put(fmt.Sprintf(old, "other", 3)).Do(c.Context()).Error(), 400)
	harness.Refused(t, put(fmt.Sprintf(old, "web", -1)).Do(c.Context()).Error(), 422, "spec.replicas")
	c.Must(put(fmt.Sprintf(old, "web", 9)).Param("dryRun", "All").Do(c.Context()).Error())
	harness.Equal(t, "replicas after a dry run", c.Get("web").Spec.Replicas, 2)
	c.Must(put(fmt.Sprintf(old, "web", 3)).Do(c.Context()).Error())
	c.AwaitSizes(harness.Sizes{"web-1": 3})

	c.Run("oc scale dc/web --replicas=4")
	c.Run("kubectl autoscale dc/web --min=5 --max=6")
	c.AwaitSizes(harness.Sizes{"web-1": 5})
}

func TestInstantiate(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Manual))
	answer, err := path(c, "POST", "web", "instantiate").Body(&appsv1.DeploymentRequest{Name: "web"}).DoRaw(c.Context())
	c.Must(err)
	harness.Contains(t, string(answer), `"kind":"Status"`, `"code":204`)

	tried, err := c.Configs.Instantiate(c.Context(), "web", request("web"), metav1.CreateOptions{DryRun: []string{"All"}})
	c.Must(err)
	harness.Equal(t, "versions in and after a dry run", []int64{tried.Status.LatestVersion, c.Get("web").Status.LatestVersion}, []int64{1, 0})
	harness.Refused(t, errorOf(c.Configs.Instantiate(c.Context(), "web", request("other"), metav1.CreateOptions{})), 400, "name")

	c.Run("oc rollout latest dc/web")
	harness.Equal(t, "details", c.RolledOut("web", 1).Status.Details, revision.Because("Manual", "manual change"))
	c.Edit("web", fixture.Paused(true))
	harness.Refused(t, errorOf(c.Configs.Instantiate(c.Context(), "web", request("web"), metav1.CreateOptions{})), 422, "paused")
}

func TestRollback(t *testing.T) {
	c := cluster.Parallel(t)
	to := func(number int64) (*config, error) {
		return c.Configs.Rollback(c.Context(), "web", &appsv1.DeploymentConfigRollback{
			Name: "web", UpdatedAnnotations: map[string]string{"why": "bug"},
			Spec: appsv1.DeploymentConfigRollbackSpec{Revision: number, IncludeTemplate: true},
		}, metav1.CreateOptions{})
	}
	c.Deploy(fixture.Config("web"))
	harness.Refused(t, errorOf(to(0)), 422, "no earlier revision")
	c.Edit("web", fixture.Image(fixture.ImageV2), fixture.Replicas(2))
	c.RolledOut("web", 2)
	harness.Refused(t, errorOf(to(2)), 422, "already the latest")
	harness.Refused(t, errorOf(to(9)), 422, "web-9 does not exist")

	proposed, err := to(0)
	c.Must(err)
	harness.Equal(t, "history", proposed.Annotations[extension.HistoryAnnotation], c.Get("web").Annotations[extension.HistoryAnnotation])
	delete(proposed.Annotations, extension.HistoryAnnotation)
	harness.Equal(t, "proposal", fmt.Sprintln(proposed.Spec.Container("app").Image, proposed.Spec.Replicas, proposed.Status.LatestVersion, proposed.Annotations),
		fixture.ImageV1+` 2 3 map[dc-apiserver.io/change:{"config":"`+c.Namespace+`/web","revision":3,"backTo":1} why:bug]`+"\n")
	harness.Equal(t, "stored version", c.Get("web").Status.LatestVersion, 2)
	c.Run("oc rollout undo dc/web")
	harness.Equal(t, "image", c.RolledOut("web", 3).Spec.Container("app").Image, fixture.ImageV1)
	c.StaysAt("web", 3)
}

func TestRollbackAndScaleAcrossAChangeOfSelector(t *testing.T) {
	c := cluster.Parallel(t)
	release := func(name string) fixture.Edit {
		return func(c *config) {
			c.Spec.Selector = map[string]string{"app": "web", "release": name}
			c.Spec.Template.Labels = c.Spec.Selector
		}
	}
	selector := func() string {
		scale, err := c.Configs.GetScale(c.Context(), "web", metav1.GetOptions{})
		c.Must(err)
		return scale.Status.Selector
	}
	first := c.Deploy(fixture.Config("web", release("1")))
	for _, number := range []string{"2", "3"} {
		c.Edit("web", release(number), fixture.Image(fixture.ImageBroken), fixture.Timeout(1))
		c.Phase("web-"+number, revision.Failed)
	}
	c.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 0, "web-3": 0})
	harness.Equal(t, "selector after the failures", selector(), "app=web,deploymentconfig=web")

	c.Edit("web", fixture.Timeout(600))
	harness.Contains(t, c.Run("oc rollback dc/web"), "web-1")
	harness.Equal(t, "template", c.RolledOut("web", 4).Spec.Template, first.Spec.Template)
	harness.Equal(t, "selector after the rollback", selector(), "app=web,deploymentconfig=web,release=1")
}

func TestCancelAndRetry(t *testing.T) {
	c := cluster.Parallel(t)
	cancel := func(dryRun ...string) error {
		return errorOf(c.Configs.Cancel(c.Context(), "web", request("web"), metav1.CreateOptions{DryRun: dryRun}))
	}
	tryAgain := func(dryRun ...string) error {
		return errorOf(c.Configs.Retry(c.Context(), "web", request("web"), metav1.CreateOptions{DryRun: dryRun}))
	}
	c.Create(fixture.Config("web", fixture.Manual, fixture.Hook("pre", abort, "sleep")))
	harness.Refused(t, cancel(), 422, "never been rolled out")
	harness.Refused(t, tryAgain(), 422, "never been rolled out")

	c.Run("oc rollout latest dc/web")
	first := c.Pod("web-1-hook-pre", corev1.PodRunning)
	harness.Refused(t, tryAgain(), 422, "still running")
	c.Must(cancel("All"))
	harness.Equal(t, "cancelled by a dry run", c.Revision("web-1").Cancelled(), false)
	c.Must(cancel())
	harness.Equal(t, "reason", c.Phase("web-1", revision.Failed).Reason(), "cancelled by the user")
	c.Says("web", appsv1.DeploymentStalled, "RolloutCancelled")
	c.Until("the hook is stopped", func() bool { return len(c.PodUIDs("")) == 0 })

	c.Must(tryAgain("All"))
	harness.Equal(t, "phase after a dry run", c.Revision("web-1").Phase(), revision.Failed)
	c.Must(tryAgain())
	second := c.Pod("web-1-hook-pre", corev1.PodRunning)
	harness.Equal(t, "same hook pod", second.UID == first.UID, false)
	c.Must(simnode.Finish(c.Context(), c.Kube, second, 0))
	c.RolledOut("web", 1)
	harness.Refused(t, cancel(), 422, "already Complete")
	harness.Refused(t, tryAgain(), 422, "is complete")
}

func TestLogOptions(t *testing.T) {
	c := cluster.Parallel(t)
	logOf := func(query string) (string, error) {
		get := path(c, "GET", "web", "log")
		for pair := range strings.FieldsSeq(query) {
			key, value, _ := strings.Cut(pair, "=")
			get.Param(key, value)
		}
		result := get.Do(c.Context())
		text, _ := result.Raw()
		return string(text), result.Error()
	}
	c.Deploy(fixture.Config("web", fixture.Replicas(0)))
	c.Edit("web", fixture.Version(2), fixture.Annotated(revision.IgnoreAnnotation, ""))
	c.Revision("web-2")
	for query, want := range map[string]string{
		"nowait=true":                                           "",
		"previous=true rollout=true":                            "--> Rolling out web-1 with 0 pods\n--> Success\n",
		"version=1 rollout=true follow=true":                    "--> Rolling out web-1 with 0 pods\n--> Success\n",
		"version=1 rollout=true tailLines=1":                    "--> Success\n",
		"version=1 rollout=true limitBytes=11":                  "--> Rolling",
		"version=1 rollout=true sinceTime=2100-01-01T00:00:00Z": "",
	} {
		got, err := logOf(query)
		c.Must(err)
		harness.Equal(t, query, got, want)
	}
	for query, code := range map[string]int32{"version=3": 400, "version=1 previous=true": 400, "version=1": 400, "tailLines=-1": 422} {
		_, err := logOf(query)
		harness.Refused(t, err, code)
	}
}

func TestCancelAndRetryCanNameTheirRevision(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Image(fixture.ImageBroken)))
	c.Phase("web-1", revision.Running)
	for _, call := range []userclient.Subresource{userclient.Cancel, userclient.Retry} {
		harness.Refused(t, errorOf(call(c.Configs, t.Context(), "web", &appsv1.DeploymentRequest{Name: "web", Revision: 2}, metav1.CreateOptions{})), 422, "revision 2 is not the latest")
	}
	c.OK(c.Configs.Cancel(t.Context(), "web", &appsv1.DeploymentRequest{Name: "web", Revision: 1}, metav1.CreateOptions{}))
}
