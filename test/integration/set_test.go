package integration

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestSetImageAndEnv(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Run("kubectl dc set image web app=other --dry-run=server")
	harness.Contains(t, c.Fails("kubectl dc set image web db=other"), `"db"`)
	c.Run("kubectl dc set image dc/web *=" + fixture.ImageV2)
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 2)), fixture.ImageV2)

	c.Run("kubectl create secret generic login --from-literal=user=shop")
	c.Run("kubectl dc set env --all A=1 B=2")
	c.RolledOut("web", 3)
	c.Run("kubectl dc set env web A- --from=secret/login --prefix=DB_")
	harness.Contains(t, c.Run("kubectl dc set env web --list --resolve"), "container app\nB=2\nDB_USER=shop\n")
}

func TestSetImageSaysHowToTakeOverFromATrigger(t *testing.T) {
	c := cluster.Parallel(t)
	tag := c.Namespace + "/app:latest"
	pushed := public.Push(t, tag)
	c.Deploy(fixture.Config("web"))
	c.Run("kubectl dc set triggers web --from-image=" + public.Host + "/" + tag)
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 2)), pushed)

	_, advice, _ := strings.Cut(c.Fails("kubectl dc set image web app="+fixture.ImageV2), "first run: ")
	c.Run(advice)
	c.Run("kubectl dc set image web app=" + fixture.ImageV2)
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 3)), fixture.ImageV2)
	harness.Contains(t, words(c.Run("kubectl dc set triggers web")), "web config true", tag+" (app) false")

	c.Run("kubectl dc set triggers web --remove-all")
	harness.Equal(t, "triggers", len(c.Get("web").Spec.Triggers), 0)
}

func TestRestartStartsOneRollout(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Run("kubectl dc restart web")
	c.RolledOut("web", 2)
	c.Run("kubectl dc set triggers web --manual")
	c.Run("kubectl dc restart --all")
	c.RolledOut("web", 3)
	c.Run("kubectl dc pause web")
	harness.Contains(t, c.Fails("kubectl dc restart web"), "paused")
	c.StaysAt("web", 3)
}

func TestImportIsAHelmPostRenderer(t *testing.T) {
	c := cluster.Parallel(t)
	const job = "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: migrate-}\nspec: {fromTheFuture: 1}"
	chart := t.TempDir()
	c.Must(os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":           {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/job.yaml":   {Data: []byte(job)},
		"templates/route.yaml": {Data: []byte("apiVersion: route.openshift.io/v1\nkind: Route\nmetadata: {name: web}\nspec: {to: {name: web}, port: {targetPort: 80}}")},
	}))
	harness.Contains(t, c.Run("HELM_PLUGINS=../../artifacts/helm-plugins helm template shop "+chart+" --post-renderer=dc-import --post-renderer-args=--domain=apps.example --post-renderer-args=-n=shop"),
		"fromTheFuture: 1", "kind: Ingress", "host: web-shop.apps.example")
}
