package cli

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestNameOf(t *testing.T) {
	for arg, want := range map[string]string{
		"web": "web", "a.b": "a.b", "dc/web": "web", "deploymentconfig.apps.openshift.io/web": "web", "deploy/web": "", "dc/": "", "a,b=c": "",
	} {
		if got, err := nameOf(arg, configKinds); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q and %v, want %q", arg, got, err, want)
		}
	}
}

func TestPrunable(t *testing.T) {
	now, config := time.Now(), fixture.Config("web")
	config.UID, config.Status.LatestVersion = "uid", 9
	var controllers []corev1.ReplicationController
	add := func(owner *appsv1.DeploymentConfig, number int64, phase revision.Phase, size int32, age time.Duration) {
		r := fixture.Revision(owner, number, phase, size)
		r.CreationTimestamp = metav1.NewTime(now.Add(-age))
		controllers = append(controllers, *r.ReplicationController)
	}
	for number, phase := range map[int64]revision.Phase{1: "Complete", 2: "Failed", 3: "Complete", 4: "Running", 6: "Failed", 8: "Complete", 9: "Failed"} {
		add(config, number, phase, 0, 2*time.Hour)
	}
	add(config, 5, revision.Complete, 1, 2*time.Hour)
	add(config, 7, revision.Complete, 0, time.Minute)
	add(fixture.Config("gone"), 1, revision.Complete, 0, 2*time.Hour)
	add(fixture.Config("gone"), 2, revision.Complete, 3, 2*time.Hour)

	for want, keep := range map[string]retention{
		"web-1 web-2 web-3 web-6 web-7": {},
		"web-1 web-2":                   {complete: 1, failed: 1, youngerThan: time.Hour},
		"gone-1":                        {complete: 5, failed: 5, orphans: true},
	} {
		var got []string
		for _, r := range keep.prunable([]appsv1.DeploymentConfig{*config}, controllers, now) {
			got = append(got, r.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v removes %v, want %s", keep, got, want)
		}
	}
}

func TestLiveViewFitsAndStaysText(t *testing.T) {
	config := fixture.Config("web", fixture.Replicas(4), fixture.Image("evil\x1b[2J"))
	config.Status.SetCondition(appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Message: "it is progressing: " + strings.Repeat("long ", 30)}, time.Now())
	revisions := revision.List{fixture.Revision(config, 1, revision.Complete, 3), fixture.Revision(config, 2, revision.Running, 2)}
	revisions[1].Status.AvailableReplicas = 1
	for _, width := range []int{5, 30, 60, 200} {
		var out strings.Builder
		display := &liveDisplay{out: &out, size: func() (int, int) { return width, 24 }}
		display.show(moment{label: "web", config: config, revisions: revisions, number: 2, target: revisions[1]})
		for line := range strings.Lines(out.String()) {
			if utf8.RuneCountInString(line) > width || strings.Contains(line, "\x1b") {
				t.Errorf("at width %d: %q", width, line)
			}
		}
		if want := "  #2  Running  █████▒▒▒▒▒········· 1/2 available"; width == 60 && !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}
