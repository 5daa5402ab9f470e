package deploymentconfig

import (
	"slices"
	"strings"
	"testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestConfigFromBeforeALimitMayNotGrow(t *testing.T) {
	triggers := func(count int) fixture.Edit {
		return func(c *appsv1.DeploymentConfig) { c.Spec.Triggers = make([]appsv1.DeploymentTriggerPolicy, count) }
	}
	stored := fixture.Config("web", triggers(1000), fixture.Annotated("large", strings.Repeat("a", revision.MaxEncodedConfigBytes)))
	for name, c := range map[string]struct {
		edit   fixture.Edit
		errors int
	}{"scale": {fixture.Replicas(1000), 0}, "fewer triggers": {triggers(999), 0}, "more triggers": {triggers(1001), 2}} {
		config := fixture.With(stored, c.edit)
		if errs := slices.Concat(checkSize(config, stored), checkTriggerCount(config, stored)); len(errs) != c.errors {
			t.Errorf("%s: %v", name, errs)
		}
	}
}
