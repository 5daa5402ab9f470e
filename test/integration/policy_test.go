package integration

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const (
	longStep     = "steps: [{pods: 1, for: 1h}]"
	alwaysFrozen = "freezes: [{from: '2020-01-01T00:00:00Z', until: '2100-01-01T00:00:00Z', reason: year end}]"
)

func grantPolicyRoles(c *harness.Case) {
	c.Grant("pipeline", "dc-apiserver-release", "update deploymentconfigs")
	c.Grant("oncall", "dc-apiserver-override", "create deploymentconfigs --subresource=override")
	for _, user := range []string{"ann", "bob", "cy"} {
		c.Grant(user, "admin", "create deploymentconfigs --subresource=approve")
	}
}

func reconciles(c *harness.Case, text string) {
	c.Helper()
	c.Says("web", appsv1.DeploymentReconciling, text)
}

// replaceConfig deletes a config without its revisions, and creates it again.
func replaceConfig(c *harness.Case, user string, next *config) {
	c.Feed("kubectl replace --force --cascade=orphan -f - --as="+user, c.Manifest(next))
}

func TestPolicySchema(t *testing.T) {
	c := cluster.Parallel(t)
	for spec, want := range map[string]string{
		"freezes: [{from: '2027-01-01T00:00:00Z'}]":                                "either from and until, or schedule and duration",
		"freezes: [{from: '2027-01-02T00:00:00Z', until: '2027-01-01T00:00:00Z'}]": "until must be after from",
		"freezes: [{schedule: '0 0 * * *', duration: 2d}]":                         "spec.freezes[0].duration",
		"steps: [{pods: 150%}]":                                                    "a percentage from 0% to 100%",
		"checks: [{name: a}]":                                                      "exactly one of run, http, prometheus and compare",
		"approvals: 6":                                                             "less than or equal to 5",
		"aprovals: 1":                                                              "unknown field",
	} {
		output, _ := c.Try("kubectl create --dry-run=server -f -", "---\n{apiVersion: dc-apiserver.io/v1, kind: ReleasePolicy, metadata: {name: a}, spec: {namespaceSelector: {}, "+spec+"}}")
		harness.Contains(t, output, want)
	}
	c.Run("kubectl create --dry-run=server -f ../../artifacts/examples/policy/production.yaml")
	c.ApplyPolicy("approvals: 2, " + alwaysFrozen)
	harness.Contains(t, c.Run("kubectl get releasepolicy "+c.Namespace), "READY", "APPROVALS", "FROZEN", "True", "2", "True")
	c.Until("kubectl explains it", func() bool {
		output, _ := c.Try("kubectl explain releasepolicy.spec.freezes.timeZone", "")
		return strings.Contains(output, "Europe/Berlin")
	})
}

func TestAuthorsDoNotCountAsApprovers(t *testing.T) {
	c := cluster.Parallel(t)
	grantPolicyRoles(c)
	c.Deploy(fixture.Config("web"))
	c.ApplyPolicy("approvals: 2")
	c.Run(`kubectl patch dc web --as=ann -p {"spec":{"strategy":{"rollingParams":{"pre":{"failurePolicy":"Abort","execNewPod":{"containerName":"app","command":["true"]}}}}}}`)
	harness.Contains(t, c.Run("kubectl dc set env web A=1 --as=pipeline"), "Warning", "the ReleasePolicy "+c.Namespace+" requires approvals")
	c.AwaitsApproval("web", 2)
	c.Run("kubectl annotate dc web --as=ann " + extension.AuthorsAnnotation + "-")
	harness.Contains(t, c.Fails("kubectl dc approve web --as=ann"), "ann wrote a part of this change")

	c.Run("kubectl dc approve web --as=bob")
	c.Run("kubectl dc approve web --as=bob --all-steps")
	reconciles(c, "it has 1 of 2")
	c.EditRevision("web-2", func(r *revision.Revision) { r.SetPhase(revision.Complete) })
	c.AwaitEvent("ApprovalForged")
	harness.Equal(t, "pods, hooks included", len(c.PodUIDs("")), 1)
	c.Run("kubectl dc approve web --as=cy")
	c.RolledOut("web", 2)

	// Once their change serves, they may approve the next.
	c.Run("kubectl dc set env web A=2 --as=pipeline")
	c.AwaitsApproval("web", 3)
	c.Run("kubectl dc approve web --as=ann")
	reconciles(c, "it has 1 of 2")
	c.ApplyPolicy("approvals: 1")
	c.RolledOut("web", 3)
}

func TestPipelineGetsNothingPastAPolicysSteps(t *testing.T) {
	atStep, notStarted := harness.Sizes{"web-1": 3, "web-2": 1}, harness.Sizes{"web-1": 4, "web-2": 0}
	apply := func(c *harness.Case, edits ...fixture.Edit) {
		c.Feed("kubectl apply --as=pipeline -f -", c.Manifest(fixture.Config("web", append([]fixture.Edit{fixture.Replicas(4), fixture.Version(2)}, edits...)...)))
	}
	with := func(edit fixture.Edit) func(*harness.Case) { return func(c *harness.Case) { apply(c, edit) } }
	for name, test := range map[string]struct {
		try   func(*harness.Case)
		says  string
		sizes harness.Sizes
	}{
		"own steps":       {with(fixture.Release("steps: [{pods: 100%}]")), "it is at step 1", atStep},
		"a policy's plan": {with(fixture.Annotated(extension.PolicyPlanAnnotation, "{}")), "it is at step 1", atStep},
		"another strategy": {func(c *harness.Case) {
			c.Run(`kubectl patch dc web --as=pipeline --type=json -p [{"op":"replace","path":"/spec/strategy","value":{"type":"Recreate"}}]`)
			c.Run("kubectl dc latest web --as=pipeline")
		}, "the change from Rolling to Recreate", notStarted},
		"a script":             {with(fixture.Script("true")), "the script in customParams", notStarted},
		"another program":      {with(fixture.Annotated(revision.IgnoreAnnotation, "")), "another program", notStarted},
		"the deployer account": {with(func(c *config) { c.Spec.Template.Spec.ServiceAccountName = revision.DeployerAccount }), "the service account deployer", notStarted},
		"a blocked revision that is orphaned": {func(c *harness.Case) {
			apply(c, fixture.Script("true"))
			reconciles(c, "the script in customParams")
			replaceConfig(c, "pipeline", fixture.Config("web", fixture.Replicas(4), fixture.Version(2)))
		}, "it is at step 1", atStep},
		"zero replicas": {func(c *harness.Case) {
			apply(c, fixture.Replicas(0))
			reconciles(c, "it starts when the config has replicas")
			c.Run("kubectl scale dc/web --replicas=4 --as=pipeline")
		}, "it is at step 1", atStep},
		"a new config": {func(c *harness.Case) {
			c.Run("kubectl delete dc web --as=pipeline")
			c.AwaitSizes(harness.Sizes{})
			apply(c)
			reconciles(c, "it is at step 1")
			apply(c, fixture.Version(3), fixture.Replicas(8))
			c.Phase("web-2", revision.Running)
		}, "it is at step 1", harness.Sizes{"web-1": 1, "web-2": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			c.Grant("pipeline", "dc-apiserver-release", "update deploymentconfigs")
			c.Deploy(fixture.Config("web", fixture.Replicas(4)))
			c.ApplyPolicy(longStep)
			test.try(c)
			reconciles(c, test.says)
			c.AwaitSizes(test.sizes)
			c.Holds("the sizes stay", time.Second, func() bool { return maps.Equal(c.Sizes(), test.sizes) })
		})
	}
}

func TestOnlyAnOverrideSkipsWhatAPolicyRequires(t *testing.T) {
	c := cluster.Parallel(t)
	grantPolicyRoles(c)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("onFailure: hold")))
	c.ApplyPolicy(longStep + ", checks: [{name: smoke, run: {command: [exit 1]}}]")
	c.Edit("web", fixture.Version(2))
	c.Says("web", appsv1.DeploymentStalled, "the check smoke failed")
	harness.Contains(t, c.Run("kubectl dc describe web --as=pipeline"), "Release policies of web-2", c.Namespace, "1 of 2 pods, for 60m", "check smoke")
	for _, flags := range []string{"", " --all-steps"} {
		harness.Contains(t, c.Fails("kubectl dc approve web --as=ann"+flags), "only 'kubectl dc override' skips them")
	}
	harness.Contains(t, c.Fails("kubectl dc override web --as=ann --reason=mine"), "cannot create resource")
	harness.Contains(t, c.Fails("kubectl dc override web --as=oncall --reason="), "needs one")
	c.Run("kubectl dc cancel web")
	c.Edit("web", fixture.Version(3))
	c.Phase("web-3", revision.Running)
	c.Run("kubectl dc undo web --to-revision=2 --now --as=ann")
	c.Phase("web-4", revision.Running)
	c.Says("web", appsv1.DeploymentStalled, `"web-4" is held`)

	c.Run("kubectl dc override web --as=oncall --reason=INC-7")
	c.RolledOut("web", 4)
	harness.Contains(t, c.AwaitEvent("PolicyOverridden"), "oncall", "web-4", "INC-7")
	harness.Contains(t, c.Run("kubectl dc history web"), "oncall overrode the ReleasePolicies (INC-7)")
}

func TestFreezeHoldsAStartedRolloutAtItsStep(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	c.ApplyPolicy(alwaysFrozen)
	c.Run("kubectl dc approve web --all-steps")
	reconciles(c, "has frozen releases until 2100-01-01T00:00:00Z (year end)")
	harness.Contains(t, c.Run("kubectl dc list"), "Frozen")
	harness.Contains(t, c.Fails("kubectl dc status web --timeout=2s"), "year end")
	harness.Contains(t, c.AwaitEvent("Frozen"), c.Namespace)
	c.Run("kubectl scale dc/web --replicas=3")
	c.AwaitSizes(harness.Sizes{"web-1": 2, "web-2": 1})

	c.ApplyPolicy(strings.Replace(alwaysFrozen, "2100-01-01T00:00:00Z", time.Now().Add(3*time.Second).Format(time.RFC3339), 1))
	c.RolledOut("web", 2)
}

func TestWayBackIsNotHeldAndBringsNoNewHook(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Version(1)))
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	c.ApplyPolicy("approvals: 1, " + longStep + ", " + alwaysFrozen)
	c.Edit("web", fixture.Version(1), fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyAbort, "exit 1"))
	c.RolledOut("web", 3)

	c.Edit("web", fixture.Version(2))
	reconciles(c, "Frozen")
	harness.Equal(t, "sizes", c.Sizes(), harness.Sizes{"web-1": 0, "web-2": 0, "web-3": 1, "web-4": 0})
}

func TestInvalidPolicyHoldsRolloutsUntilItIsMended(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2)))
	c.ApplyPolicy(longStep + ", freezes: [{schedule: every friday, duration: 1h}]")
	harness.Contains(t, c.Run("kubectl get releasepolicy -o wide "+c.Namespace), "False", "spec.freezes[0].schedule")
	c.Edit("web", fixture.Version(2))
	reconciles(c, "the ReleasePolicy "+c.Namespace+" is invalid: spec.freezes[0].schedule")
	harness.Contains(t, c.Run("kubectl dc list"), "BlockedByPolicy")

	c.ApplyPolicy(longStep)
	reconciles(c, "it is at step 1 of 1")
	c.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 1})
}

func TestPolicyFollowsANamespacesLabels(t *testing.T) {
	c := cluster.Parallel(t)
	c.ApplyPolicy(alwaysFrozen)
	c.Run(`kubectl patch releasepolicy ` + c.Namespace + ` --type=merge -p {"spec":{"namespaceSelector":{"matchExpressions":[{"key":"thawed","operator":"DoesNotExist"}]}}}`)
	c.Create(fixture.Config("web"))
	reconciles(c, "Frozen")
	c.Run("kubectl label namespace " + c.Namespace + " thawed=yes")
	c.RolledOut("web", 1)
}

func TestWhoReplacesAConfigIsAnAuthor(t *testing.T) {
	c := cluster.Parallel(t)
	grantPolicyRoles(c)
	c.Deploy(fixture.Config("web"))
	c.ApplyPolicy("approvals: 1")
	replaceConfig(c, "ann", fixture.Config("web", fixture.Version(2)))
	c.AwaitsApproval("web", 2)
	harness.Contains(t, c.Fails("kubectl dc approve web --as=ann"), "ann wrote a part of this change")
	harness.Equal(t, "who caused it", c.Run("kubectl dc history web -o jsonpath={.items[1].history.by}"), "ann")
}

func TestWhoReplacesAConfigWithItsExportIsAnAuthor(t *testing.T) {
	c := cluster.Parallel(t)
	grantPolicyRoles(c)
	c.Deploy(fixture.Config("web"))
	c.ApplyPolicy("approvals: 1")
	export := c.Run("kubectl get dc web -o json")
	c.Feed("kubectl replace --force --cascade=orphan -f - --as=ann", strings.ReplaceAll(export, fixture.Config("web").Spec.Template.Spec.Containers[0].Image, "edited"))
	c.Says("web", appsv1.DeploymentProgressing, "for its revisions to be restored")
	c.Run("kubectl dc latest web")
	c.AwaitsApproval("web", 2)
	harness.Contains(t, c.Fails("kubectl dc approve web --as=ann"), "ann wrote a part of this change")
}

func TestFirstRolloutUnderAPolicyKeepsTheConfigsApproval(t *testing.T) {
	c := cluster.Parallel(t)
	c.ApplyPolicy("checks: [{name: smoke, run: {command: ['true']}}]")
	c.Deploy(fixture.Config("web", fixture.Release("steps: [{pods: 1, approve: true}]")))
	c.Edit("web", fixture.Version(2), fixture.Release(""))
	reconciles(c, "has lost the approval")
}

func TestApproverSeesThePolicysStepsInPlaceOfTheConfigs(t *testing.T) {
	c := cluster.Parallel(t)
	own := fixture.Release("steps: [{pods: 0, approve: true}]")
	c.Deploy(fixture.Config("web", own))
	c.ApplyPolicy(longStep)
	harness.Contains(t, c.Feed("kubectl apply -f -", c.Manifest(fixture.Config("web", own, fixture.Version(2)))), "the steps of the ReleasePolicy "+c.Namespace+" replace these")
	c.AwaitsApproval("web", 2)
	harness.Contains(t, c.Run("kubectl dc diff web"), "for: 1h")
}
