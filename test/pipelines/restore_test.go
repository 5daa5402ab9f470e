package pipelines

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestRestoredTagsKeepTheirImages(t *testing.T) {
	c := cluster.Parallel(t)
	source, released := push(c, "latest")
	c.Run("kubectl dc tag " + source + " app:test")
	c.Run("oc tag app:test app:prod")
	c.Run("oc tag --alias app:prod app:stable")
	c.Feed("oc create -f -", fmt.Sprintf(`{"apiVersion":"image.openshift.io/v1","kind":"ImageStream","metadata":{"name":"all"},"spec":{"dockerImageRepository":%q}}`, strings.TrimSuffix(source, ":latest")))
	awaitTag(c, "all:latest", released)
	c.Create(following("app:prod"))
	runs(c, 1, released)
	_, tested := push(c, "latest")
	c.Run("oc import-image app:test")
	saved := c.BackUp("is,dc,rc")
	push(c, "latest")
	c.ReplaceNamespace()

	c.Restore(saved, "DeploymentConfig", "ImageStream", "ReplicationController")
	runs(c, 1, released)
	c.StaysAt("web", 1)
	for tag, want := range map[string]string{"app:test": tested, "app:prod": released, "app:stable": released, "all:latest": released} {
		awaitTag(c, tag, want)
	}
	c.Run("oc tag app:test app:prod")
	runs(c, 2, tested)
}

func TestOlderStreamTakesNoTriggerBack(t *testing.T) {
	for name, putBack := range map[string]func(*harness.Case, harness.Backup){
		"created": func(c *harness.Case, saved harness.Backup) {
			c.Run("oc delete is app")
			c.Restore(saved, "ImageStream")
		},
		"replaced": func(c *harness.Case, saved harness.Backup) {
			manifest, err := saved[0].MarshalJSON()
			c.Must(err)
			c.Feed("kubectl replace -f -", string(manifest))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			_, older := push(c, "1")
			_, newer := push(c, "2")
			c.Run("kubectl dc tag " + older + " app:live")
			c.Run("oc tag --alias app:live app:stable")
			saved := c.BackUp("is")
			c.Run("kubectl dc tag " + newer + " app:live")
			c.Create(following("app:stable"))
			runs(c, 1, newer)
			c.Run("kubectl create deployment plain --image=app")
			c.Run("oc set triggers deployment/plain --from-image=app:live -c app")
			plainRuns := func(image string) func() bool {
				return func() bool { return c.Run("kubectl get deployment plain -o jsonpath={..image}") == image }
			}
			c.Until("the Deployment follows", plainRuns(newer))

			putBack(c, saved)
			awaitTag(c, "app:live", older)
			c.Says("web", appsv1.DeploymentImagesResolved, "a restore has brought it back")
			c.StaysAt("web", 1)
			harness.Equal(t, "the Deployment keeps its image", plainRuns(newer)(), true)

			c.Run("oc tag " + older + " app:live")
			runs(c, 2, older)
			c.Until("the Deployment follows", plainRuns(older))
		})
	}
}

func TestPromotionByExportIsNoRestore(t *testing.T) {
	test := cluster.Parallel(t)
	prod := cluster.Case(t)
	prod.Create(following("app:live"))
	for version := range int64(2) {
		_, pinned := push(test, "latest")
		test.Run("kubectl dc tag " + pinned + " app:live")
		manifest, err := test.BackUp("is")[0].MarshalJSON()
		test.Must(err)
		prod.Feed("kubectl apply -f -", string(manifest))
		runs(prod, version+1, pinned)
	}
}
