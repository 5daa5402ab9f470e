//go:build e2e

package e2e

import (
	"testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestPreflightStopsNothingForAnImageThatCannotBePulled(t *testing.T) {
	underBothExecutors(t, func(c *harness.Case, executor fixture.Edit) {
		c.Deploy(app(executor, fixture.Recreate, fixture.Annotated(extension.PreflightAnnotation, "true")))
		pods, image := c.PodUIDs("deployment=web-1"), app().Spec.Container("app").Image
		c.Edit("web", fixture.Image(image+"-absent"), fixture.Timeout(15))
		harness.Contains(c, c.Says("web", appsv1.DeploymentStalled, "preflight").Message, image+"-absent")
		harness.Equal(c, "pods", c.PodUIDs("deployment=web-1"), pods)

		c.Edit("web", fixture.Image(image), fixture.Version(3), fixture.Timeout(600))
		c.RolledOut("web", 3)
		harness.Contains(c, c.Run("kubectl dc logs web --rollout"), "preflight: Success", "web-1 down to 0")
	})
}
