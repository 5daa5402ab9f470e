package transcript

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

type recorder struct {
	strings.Builder
	largestWrite int
}

func (r *recorder) Write(piece []byte) (int, error) {
	r.largestWrite = max(r.largestWrite, len(piece))
	return r.Builder.Write(piece)
}

var logWithHook = []revision.LogEntry{{Index: 1, Text: "start"}, {Index: 2, Pod: "hook", PodUID: "hook"}}

// printerOf has a hook that adds one of these outputs to its log before each read.
func printerOf(t *testing.T, outputs ...string) (*Printer, *recorder) {
	target := fixture.Revision(fixture.Config("web"), 1, revision.Running, 1)
	pod := corev1.Pod{ObjectMeta: target.HelperMeta("hook", &appsv1.DeploymentStrategy{})}
	pod.UID = "hook"
	var reads atomic.Int64
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/log") {
			_, _ = io.WriteString(w, strings.Join(outputs[:min(int(reads.Add(1)), len(outputs))], ""))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(pod)
	}))
	t.Cleanup(host.Close)
	out := &recorder{}
	return &Printer{Pods: corev1client.NewForConfigOrDie(&restclient.Config{Host: host.URL}).Pods("shop"), Revision: target, Out: out}, out
}

func TestLongLinesAreStreamed(t *testing.T) {
	long := strings.Repeat("#", 64*pieceBytes)
	for tail, want := range map[int64]string{
		-1: "start\na\n" + long + "\n" + long + "\n", 0: "", 1: long + "\n", 3: "a\n" + long + "\n" + long + "\n", math.MaxInt64: "start\na\n" + long + "\n" + long + "\n",
	} {
		printer, out := printerOf(t, "a\n"+long+"\n"+long)
		if err := printer.PrintTail(t.Context(), logWithHook, tail); err != nil || out.String() != want || out.largestWrite > pieceBytes+1 {
			t.Errorf("tail %d: %d bytes, want %d; the largest write has %d; error: %v", tail, out.Len(), len(want), out.largestWrite, err)
		}
	}
}

func TestFollowingGoesOnFromTheTail(t *testing.T) {
	printer, out := printerOf(t, "a\nb\n", "c\n", "d\n")
	if err := printer.PrintTail(t.Context(), logWithHook, 1); err != nil || out.String() != "b\n" {
		t.Fatalf("the tail is %q: %v", out, err)
	}
	if err := printer.Print(t.Context(), logWithHook, true); err != nil || out.String() != "b\nc\nd\n" {
		t.Errorf("got %q: %v", out, err)
	}
}
