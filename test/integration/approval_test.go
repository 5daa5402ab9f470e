package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/cli"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

var oneApproval = fixture.Release("steps: [{pods: 1, approve: true}]")

// waitingRelease has web-1 serve with 3 of 4 pods, and web-2 wait for approval with one.
func waitingRelease(c *harness.Case, edits ...fixture.Edit) {
	c.Deploy(fixture.Config("web", append([]fixture.Edit{fixture.Version(1), fixture.Replicas(4), oneApproval}, edits...)...))
	c.Edit("web", fixture.Version(2))
	awaitCanary(c, harness.Sizes{"web-1": 3, "web-2": 1}, 2)
}

func awaitCanary(c *harness.Case, sizes harness.Sizes, version int64) {
	c.Helper()
	c.AwaitSizes(sizes)
	c.AwaitsApproval("web", version)
	c.Holds("no pod moves", time.Second, func() bool { return maps.Equal(c.Sizes(), sizes) })
}

func TestEditedRevisionPassesNoApproval(t *testing.T) {
	c := cluster.Parallel(t)
	waitingRelease(c)
	first := c.Revision("web-1")
	editState := func(edit func(*revision.State)) func(*revision.Revision) {
		return func(r *revision.Revision) {
			state, _ := r.State()
			edit(&state)
			r.SetState(state)
		}
	}
	for name, forge := range map[string]func(*revision.Revision){
		"an approval": editState(func(s *revision.State) {
			s.Approvals = []revision.Approval{{Step: 1, By: "forged-name", AllSteps: true}}
		}),
		"the stage": editState(func(s *revision.State) { s.Stage, s.Step = "shift", nil }),
		"a gate":    editState(func(s *revision.State) { s.Gate = &revision.GateStop{Gates: []string{"100%"}} }),
		"the phase": func(r *revision.Revision) { r.SetPhase(revision.Complete) },
		"no phase":  func(r *revision.Revision) { r.SetPhase("Done") },
		"another's state": func(r *revision.Revision) {
			r.Annotations[revision.StateAnnotation] = first.Annotations[revision.StateAnnotation]
			r.SetPhase(revision.Complete)
		},
	} {
		t.Log("forging", name)
		c.EditRevision("web-2", forge)
		c.Until("it is put right", func() bool {
			r := c.Revision("web-2")
			progress := steps.Of(r)
			return r.Phase() == revision.Running && progress.Step != nil && progress.Step.AwaitsApproval && progress.Gate == nil && len(progress.Approvals) == 0
		})
		harness.Equal(t, "resizes of web-2", c.Revision("web-2").Generation, 2)
	}
	harness.Contains(t, c.AwaitEvent("ApprovalForged"), "web-2")

	c.Edit("web", fixture.Annotated(extension.HistoryAnnotation, `[{"revision":2,"completed":true,"by":"forged-name"}]`))
	c.EditRevision("web-2", func(r *revision.Revision) {
		r.Annotations[revision.EncodedConfigAnnotation] = strings.NewReplacer("approve: true", "for: 1s", "admin", "forged-name").Replace(r.Annotations[revision.EncodedConfigAnnotation])
	})
	c.Says("web", appsv1.DeploymentStalled, "was edited, and it holds the release plan")
	c.AwaitSizes(harness.Sizes{"web-1": 4, "web-2": 0})
	harness.Equal(t, "a false name", strings.Contains(c.Run("kubectl dc history web"), "forged-name"), false)
}

func TestPipelineHasNoWayPastAnApproval(t *testing.T) {
	c := cluster.Parallel(t)
	c.Grant("ci", "dc-apiserver-release", "patch deploymentconfigs")
	waitingRelease(c)
	as := func(line string) string { return line + " --as=ci" }
	harness.Contains(t, c.Fails(as("kubectl dc approve web")), "forbidden")
	harness.Contains(t, c.Fails(as("kubectl scale rc web-2 --replicas=4")), "forbidden")

	c.Run(as("kubectl scale dc web --replicas=0"))
	c.Run(as("kubectl dc cancel web --reason=later"))
	c.Says("web", appsv1.DeploymentStalled, "cancelled by ci (later)")
	c.Run(as("kubectl dc retry web"))
	c.Says("web", appsv1.DeploymentReconciling, "it has no replicas, so one approval stands for all its steps")
	c.Run(as("kubectl scale dc web --replicas=4"))
	awaitCanary(c, harness.Sizes{"web-1": 3, "web-2": 1}, 2)

	c.Run(as("kubectl dc undo web"))
	c.RolledOut("web", 3)
	harness.Contains(t, c.Fails(as("kubectl dc undo web --to-revision=2 --now")), "deploymentconfigs/approve", "ci")
	c.Run(as("oc rollout latest dc/web"))
	awaitCanary(c, harness.Sizes{"web-1": 0, "web-2": 0, "web-3": 3, "web-4": 1}, 4)

	// The revisions outlive the config, and with them the approval that the serving one's plan had.
	c.Run(as("kubectl delete dc web --cascade=orphan"))
	c.Feed(as("kubectl create -f -"), c.Manifest(fixture.Config("web", fixture.Version(5), fixture.Replicas(4), fixture.Annotated(extension.HistoryAnnotation, `[{"revision":3,"completed":true}]`))))
	awaitCanary(c, harness.Sizes{"web-1": 0, "web-2": 0, "web-3": 4, "web-4": 0, "web-5": 0}, 5)
	harness.Contains(t, c.Fails(as("kubectl dc status web --timeout=1s")), "has lost the approval")

	c.Run("kubectl dc undo web --to-revision=2 --now --reason=incident")
	c.RolledOut("web", 6)
	harness.Contains(t, c.Run("kubectl dc history web"), "admin (unverified)", "undo --now to revision 2 (incident); admin approved the whole rollout")
}

func TestApproverReviewsAndRejects(t *testing.T) {
	c := cluster.Parallel(t)
	c.Grant("approver", "dc-apiserver-approve", "get deploymentconfigs")
	c.Run("kubectl create configmap settings --from-literal=MODE=old --from-literal=SAME=1")
	c.Run("kubectl create secret generic database --from-literal=password=hunter1 --from-literal=user=shop")
	c.Deploy(fixture.Config("idle", fixture.Replicas(0)))
	c.Deploy(fixture.Config("web", fixture.Recreate, fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "all"), fixture.Container(func(app *corev1.Container) {
		app.EnvFrom = append(app.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "database"}}})
	})))
	setMode(c, "new")
	c.Run(`kubectl patch secret database -p {"stringData":{"password":"hunter2"}}`)
	c.Edit("web", fixture.Image(fixture.ImageV2), fixture.Hook("pre", abort, "migrate"), fixture.Release("steps: [{pods: 0, for: 1s, approve: true}]"))
	awaitCanary(c, harness.Sizes{"idle-1": 0, "web-1": 1, "web-2": 0}, 2)
	harness.Equal(t, "hook pods", len(c.PodUIDs(revision.HelperLabel)), 0)
	awaitMetric(c, fmt.Sprintf(`dc_apiserver_config_awaiting_approval{latest_version="2",name="web",namespace=%q} 1`, c.Namespace))

	as := func(line string) string { return c.Run(line + " --as=approver") }
	harness.Equal(t, "waiting", as("kubectl dc list --awaiting-approval -o jsonpath={.items[*].metadata.name}"), "web")
	harness.Contains(t, as("kubectl dc list"), "idle", "Idle", "web", "AwaitingApproval")
	harness.Contains(t, as("kubectl dc describe web"), "step 1", "AwaitingApproval")
	diff := as("kubectl dc diff web")
	harness.Contains(t, diff, "+++ web-2 template", "+    image: "+fixture.ImageV2, "+++ web-2 strategy", "migrate", "+steps: [{pods: 0",
		"+++ web-2 ConfigMap settings MODE", "-old", "+new", "Secret database: the key password is changed")
	for _, hidden := range []string{"hunter", "aHVudGVy", "SAME", "key user", "settings-"} {
		harness.Equal(t, "the diff shows "+hidden, strings.Contains(diff, hidden), false)
	}
	harness.Contains(t, as("kubectl dc diff web 2 2"), "do not differ")
	harness.Contains(t, c.Fails("kubectl dc diff web 7"), "no revision 7")

	harness.Contains(t, c.Fails("kubectl dc reject web --reason="+strings.Repeat("x", 257)), "256")
	as("kubectl dc reject web --reason=not-today")
	harness.Contains(t, c.Fails("kubectl dc status web"), "rejected by approver (not-today)")
	c.Says("web", appsv1.DeploymentStalled, "rejected by approver (not-today)")
	harness.Equal(t, "who ended it", as("kubectl dc history web -o jsonpath={.items[1].history.ending.by}"), "approver")

	c.Run("kubectl dc retry web")
	c.AwaitsApproval("web", 2)
	as("kubectl dc approve web --reason=CHG-1")
	c.RolledOut("web", 2)
	harness.Contains(t, c.Run("kubectl dc history web"), "approver approved step 1 (CHG-1)")
}

func TestListWatches(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", oneApproval))
	read, write := io.Pipe()
	command := cli.NewCommand(genericiooptions.IOStreams{Out: write, ErrOut: write})
	command.SetArgs([]string{"list", "--watch", "--awaiting-approval", "--kubeconfig", cluster.Kubeconfig, "-n", c.Namespace})
	ctx, stop := context.WithTimeout(c.Context(), time.Minute)
	defer stop()
	go func() { write.CloseWithError(command.ExecuteContext(ctx)) }()
	c.Edit("web", fixture.Version(2))
	lines := bufio.NewScanner(read)
	for _, want := range [][]string{{"NAME", "STATUS"}, {"web", "AwaitingApproval", "kubectl dc approve web"}} {
		lines.Scan()
		harness.Contains(t, lines.Text(), want...)
	}
	c.Must(read.Close())
}

func TestTriggersPassAdmission(t *testing.T) {
	c := cluster.Parallel(t)
	public.Push(t, c.Namespace+"/app:latest")
	c.Run("kubectl create configmap settings --from-literal=MODE=old")
	c.Deploy(streamed(c, "web"))
	c.Deploy(fixture.Config("reloaded", fixture.EnvFrom("settings"), fixture.Annotated(extension.ReloadAnnotation, "true")))
	c.Await("reloaded", "its sources are recorded", func(c *config) bool { return c.Annotations[extension.ReloadStateAnnotation] != "" })
	denyUnless(c, "oldObject == null || object.spec.template == oldObject.spec.template", "templates are frozen")
	c.Until("the policy refuses", func() bool {
		output, _ := c.Try("oc set env dc/web A=1 --dry-run=server", "")
		return strings.Contains(output, "templates are frozen")
	})

	pushed := public.Push(t, c.Namespace+"/app:latest")
	setMode(c, "new")
	for _, name := range []string{"web", "reloaded"} {
		c.Says(name, appsv1.DeploymentTriggerRefused, "templates are frozen")
		harness.Contains(t, c.Fails("kubectl dc status "+name), "templates are frozen")
	}
	harness.Contains(t, c.Fails("oc rollout latest dc/web"), "templates are frozen")
	c.StaysAt("web", 1)
	c.StaysAt("reloaded", 1)

	c.Run("kubectl delete validatingadmissionpolicybinding " + c.Namespace)
	harness.Equal(t, "image", imageOf(c.RolledOut("web", 2)), pushed)
	harness.Equal(t, "refused", c.RolledOut("reloaded", 2).Status.Condition(appsv1.DeploymentTriggerRefused).Status, "")
	harness.Contains(t, c.Run("kubectl dc history web"), "image trigger on app:latest")
	harness.Contains(t, c.Run("kubectl dc history reloaded"), "reload ", "ConfigMap settings")
	logged, err := os.ReadFile(auditLog)
	c.Must(err)
	harness.Contains(t, string(logged), "/namespaces/"+c.Namespace+"/deploymentconfigs/web?fieldManager=dc-apiserver-trigger", "system:serviceaccount:dc-system:dc-apiserver")
}
