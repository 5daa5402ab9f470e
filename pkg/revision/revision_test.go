package revision_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestParseName(t *testing.T) {
	for name, want := range map[string]string{
		"web-2": "web 2", "a-1-10": "a-1 10", "web": "", "web-0": "", "web-02": "", "web-": "", "web-+1": "", "": "", "7": "", "web-99999999999": "",
	} {
		got := ""
		if config, number, ok := revision.ParseName(name); ok {
			got = fmt.Sprint(config, " ", number)
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", name, got, want)
		}
	}
}

func TestEncodedConfigLeavesOutWhatIsLargeOrFleeting(t *testing.T) {
	config := fixture.Config("web", fixture.Annotated(corev1.LastAppliedConfigAnnotation, "{}"), fixture.Annotated("team", "a"))
	config.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl"}}
	config.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable}}
	got, err := fixture.Revision(config, 3, revision.New, 0).Config()
	if err != nil {
		t.Fatal(err)
	}
	want := fixture.Config("web", fixture.Annotated("team", "a"))
	want.Status.LatestVersion = 3
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The text is what revisions in users' clusters hold. It must stay readable, so never edit it.
func TestStateOfFormat1StaysReadable(t *testing.T) {
	r := fixture.Revision(fixture.Config("web"), 1, revision.Running, 0)
	r.Annotations["dc-apiserver.io/rollout-state"] = `{"format":1,"stage":"pre","first":true,"pausedNanoseconds":5,"best":{"newAsked":1,"newAvailable":2,"oldLeft":3},
		"hook":{"pod":"web-1-hook-pre","podUID":"u","runs":2,"retries":1},"gate":{"gates":["1"],"pausedGeneration":4},"passedGates":["50%"],
		"deployerUID":"d","log":[{"index":1,"at":"2030-01-01T00:00:00Z","text":"hello"}]}`
	got, err := r.State()
	if err != nil {
		t.Fatal(err)
	}
	want := revision.State{
		Format: 1, Start: revision.Start{First: true}, DeployerClaim: revision.DeployerClaim{DeployerUID: "d"},
		Position: revision.Position{Stage: "pre", Gate: &revision.GateStop{Gates: []string{"1"}, PausedGeneration: 4}, PassedGates: []string{"50%"}},
		Clocks:   revision.Clocks{PausedFor: 5, Best: revision.Marks{NewAsked: 1, NewAvailable: 2, OldLeft: 3}},
		Requests: revision.Requests{Hook: &revision.HookAttempt{Pod: "web-1-hook-pre", PodUID: "u", Runs: 2, Retries: 1}},
		Log:      []revision.LogEntry{{Index: 1, At: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Text: "hello"}},
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLongLogKeepsBothEnds(t *testing.T) {
	var state revision.State
	for range 2000 {
		state.Append(revision.LogEntry{Text: "--> Scaling web-1 up"})
	}
	r := fixture.Revision(fixture.Config("web"), 1, revision.Running, 0)
	r.SetState(state)
	kept, err := r.State()
	if size := len(r.Annotations[revision.StateAnnotation]); err != nil || size > 24<<10 || kept.Log[0].Index != 1 || kept.Log[len(kept.Log)-1].Index != 2000 {
		t.Errorf("kept %d entries in %d bytes, with the error %v", len(kept.Log), size, err)
	}
}

func TestCrashLogKeepsItsEndAsText(t *testing.T) {
	r := fixture.Revision(fixture.Config("web"), 1, revision.Failed, 0)
	r.SetCrashLog(serverkey.Key("key"), "heading", strings.Repeat(strings.Repeat("x", 5000)+"\n", 30)+"\x1b[2Jfatal: \xff")
	lines := r.CrashLog(serverkey.Key("key"))
	if size := len(strings.Join(lines, "\n")); size > 3<<10 || lines[0] != "heading" || lines[len(lines)-1] != "[2Jfatal: ?" {
		t.Errorf("kept %d bytes: %q", size, lines)
	}
}

func TestCrashLogOpensOnlyOnItsRevision(t *testing.T) {
	key, r := serverkey.Key("key"), fixture.Revision(fixture.Config("web"), 1, revision.Failed, 0)
	r.Annotations["dc-apiserver.io/crash-log"] = "heading\ncard 4242\n"
	r.SealPlainCrashLog(key)
	if got := r.CrashLog(key); !slices.Equal(got, []string{"heading", "card 4242"}) || strings.Contains(fmt.Sprint(r.Annotations), "card 4242") {
		t.Errorf("got %q from %v", got, r.Annotations)
	}
	moved, renamed := r.Copy(), r.Copy()
	moved.Namespace, renamed.Name = "other", "other-1"
	for name, lines := range map[string][]string{"namespace": moved.CrashLog(key), "name": renamed.CrashLog(key), "key": r.CrashLog(serverkey.Key("other"))} {
		if len(lines) != 1 || !strings.Contains(lines[0], "cannot be decrypted") {
			t.Errorf("with another %s: %q", name, lines)
		}
	}
}

func TestTimeInABackupCountsTowardsNoDeadline(t *testing.T) {
	backedUp, r := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fixture.Revision(fixture.Config("web"), 1, revision.Running, 1)
	r.SetState(revision.State{Start: revision.Start{StartedAt: backedUp.Add(-time.Minute)}, Clocks: revision.Clocks{ProgressAt: backedUp}})
	r.CreationTimestamp.Time = backedUp.Add(24 * time.Hour)
	for range 2 {
		r.NoteAdoption()
		if state, err := r.State(); err != nil || state.PausedFor != 24*time.Hour {
			t.Errorf("it counts as paused for %s, with the error %v", state.PausedFor, err)
		}
	}
}

func FuzzOneLine(f *testing.F) {
	f.Add("a\x1b[31m\r\nb")
	f.Add("\x9b2J") // A terminal that reads single bytes takes this for an escape sequence.
	f.Add(strings.Repeat("é", 600))
	f.Add("a \xc3 " + strings.Repeat("é", 600))
	f.Fuzz(func(t *testing.T, text string) {
		if line := revision.OneLine(text); len(line) > 768 || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || revision.OneLine(line) != line {
			t.Errorf("%q became %q", text, line)
		}
	})
}
