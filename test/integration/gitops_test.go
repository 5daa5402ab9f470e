package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// argoVerdicts maps the kstatus verdict, which Flux and Helm use, to the verdict that Argo CD's script must give.
var argoVerdicts = map[kstatus.Status]string{kstatus.CurrentStatus: "Healthy", kstatus.InProgressStatus: "Progressing", kstatus.FailedStatus: "Degraded"}

// healthScript is the one that the manual prints.
func healthScript(c *harness.Case) string {
	page, err := os.ReadFile("../../docs/gitops.md")
	c.Must(err)
	_, script, _ := strings.Cut(string(page), "apps.openshift.io_DeploymentConfig: |\n")
	script, _, _ = strings.Cut(script, "```")
	return script
}

func asLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(asLua(state, item))
		}
	case map[string]any:
		for key, child := range value {
			table.RawSetString(key, asLua(state, child))
		}
	default:
		return lua.LNil
	}
	return table
}

// verdictOn fails the test unless kstatus and the script agree, and unless a config that they call healthy is rolled out.
func verdictOn(c *harness.Case, script string, seen *config) kstatus.Status {
	seen.SetGroupVersionKind(appsv1.ConfigKind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(seen)
	c.Must(err)
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: fields})
	c.Must(err)

	state := lua.NewState()
	defer state.Close()
	state.SetGlobal("obj", asLua(state, fields))
	c.Must(state.DoString(script))
	harness.Equal(c, fmt.Sprintf("Argo CD's verdict on %+v", seen.Status), state.GetField(state.Get(-1), "status").String(), argoVerdicts[result.Status])

	if status := seen.Status; result.Status == kstatus.CurrentStatus {
		harness.Equal(c, "the pods of a healthy config", []int32{status.Replicas, status.UpdatedReplicas, status.AvailableReplicas}, slices.Repeat([]int32{seen.Spec.Replicas}, 3))
		latest := c.Revision(revision.Name(seen.Name, status.LatestVersion))
		rolledOut, err := latest.Config()
		if c.Must(err); latest.Phase() != revision.Complete || !revision.SameTemplate(rolledOut, seen) {
			c.Fatalf("it counts as healthy before its template is rolled out: %+v", status)
		}
	}
	return result.Status
}

func TestGitOpsToolsReadEveryStatusRightly(t *testing.T) {
	c := cluster.Parallel(t)
	script := healthScript(c)
	changes, err := c.Configs.Watch(c.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(300))})
	c.Must(err)
	defer changes.Stop()
	// restsAt checks the health verdict of each status, until a status has this text.
	restsAt := func(want kstatus.Status, kind appsv1.DeploymentConditionType, says string) {
		generation := c.Get("web").Generation
		for change := range changes.ResultChan() {
			seen := change.Object.(*config)
			verdict, condition := verdictOn(c, script, seen), seen.Status.Condition(kind)
			if seen.Status.ObservedGeneration >= generation && strings.Contains(string(condition.Status)+" "+condition.Reason+" "+condition.Message, says) {
				harness.Equal(t, "the verdict at "+says, verdict, want)
				return
			}
		}
		t.Fatalf("%s never said %q", kind, says)
	}
	healthy := func() { restsAt(kstatus.CurrentStatus, appsv1.DeploymentReconciling, "False") }

	c.Create(fixture.Config("web", fixture.Replicas(3), fixture.Hook("post", abort, "true"), fixture.Release("{onFailure: hold, steps: [{pods: 1, approve: true}]}")))
	healthy()
	c.Edit("web", fixture.Paused(true), fixture.Version(2))
	restsAt(kstatus.InProgressStatus, appsv1.DeploymentReconciling, "it is paused")
	c.Edit("web", fixture.Paused(false))
	restsAt(kstatus.InProgressStatus, appsv1.DeploymentReconciling, appsv1.ReasonAwaitingApproval)
	c.Must(approve(c, appsv1.DeploymentApproval{Revision: 2}))
	healthy()

	c.Edit("web", fixture.Image(fixture.ImageBroken), fixture.Timeout(2))
	restsAt(kstatus.FailedStatus, appsv1.DeploymentStalled, "is held")
	c.Run("kubectl dc cancel web")
	restsAt(kstatus.FailedStatus, appsv1.DeploymentProgressing, "RolloutCancelled")
	c.Edit("web", fixture.Image(fixture.ImageV1), fixture.Timeout(600))
	healthy()

	crashPods(c, "web-4")
	restsAt(kstatus.InProgressStatus, appsv1.DeploymentReconciling, "PodsFailing")
	c.Edit("web", fixture.Replicas(0))
	healthy()

	c.ApplyPolicy(alwaysFrozen)
	c.Edit("web", fixture.Version(9))
	restsAt(kstatus.InProgressStatus, appsv1.DeploymentReconciling, appsv1.ReasonFrozen)
}
