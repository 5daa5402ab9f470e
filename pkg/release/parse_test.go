package release

import (
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

const example = `
service: web
route: web
header: X-Canary
onFailure: hold
steps:
  - {pods: 2, traffic: 5%, for: 2m}
  - {pods: 50%, approve: true}
  - {traffic: 100%}
checks:
  - {name: smoke, run: {command: [probe, $REVISION_HOST]}}
  - {name: errors, prometheus: {query: up, max: 0.01, tolerate: 2}}
  - {name: home, http: {port: "8080", status: "200, 301-308"}}
  - {name: slow, compare: {good: fast, total: all, ignoreBelow: 2%}}
`

func TestParse(t *testing.T) {
	want := &Plan{
		Service: "web", Route: "web", Header: "X-Canary", Holds: true, Drain: 10 * time.Second,
		Steps: []Step{
			{Pods: Pods{Count: 2}, Traffic: new(5), For: 2 * time.Minute},
			{Pods: Pods{Count: 2, Percent: 50}, Traffic: new(5), Approve: true},
			{Pods: Pods{Count: 2, Percent: 50}, Traffic: new(100)},
		},
		Checks: []checks.Check{
			{Name: "smoke", Kind: "run", Command: &checks.Run{Spec: checks.Pod{ExecNewPodHook: appsv1.ExecNewPodHook{Command: []string{"probe", "$REVISION_HOST"}}}}},
			{Name: "errors", Kind: "prometheus", Metric: &checks.Prometheus{Query: "up", Max: new(0.01), Repeats: checks.Schedule{Every: 30 * time.Second, Tolerate: 2}}},
			{Name: "home", Kind: "http", Metric: &checks.HTTP{
				Scheme: "http", Port: intstr.FromInt(8080), Path: "/", Statuses: [][2]int{{200, 200}, {301, 308}}, Timeout: 5 * time.Second, Repeats: checks.Schedule{Every: 10 * time.Second},
			}},
			{Name: "slow", Kind: "compare", NeedsRequests: true, Metric: &checks.Compare{
				Total: "all", Counted: "fast", CountsGood: true, PodLabel: "pod", Ratio: 1.5, IgnoreBelow: 0.02, MinRequests: 100, Every: 3 * time.Second,
			}},
		},
	}
	asJSON, err := yaml.YAMLToJSON([]byte(example))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{example, string(asJSON), strings.ReplaceAll(example, "\n", "\r\n"), "# plan\n---" + example + "---\n# nothing\n", example + "...\n"} {
		got, errs := parse(text, ownLimits)
		if diff := gocmp.Diff(want, got); diff != "" || len(errs) > 0 {
			t.Errorf("%v (-want +got):\n%s", errs, diff)
		}
	}
}

// mistakes maps a plan to the path that its first error names.
var mistakes = map[string]string{
	"steps: [": "",
	"onFailure: back\n---\nsteps: [{pods: 1, approve: true}]": "",
	"---\n---\nsteps: [{pods: 1, approve: true}]":             "",
	"{}\n{\"steps\": [{\"approve\": true}]}":                  "",
	"drain: 1s\r\n...\r\nsteps: [{approve: true}]":            "",
	"[]":                                   "",
	"steps: []\nsteps: []":                 "",
	strings.Repeat("#", ownLimits.bytes+1): "",
	"step: []":                             ".step",
	"Steps: []":                            ".Steps",
	"steps: 3":                             ".steps",
	"steps: [" + strings.Repeat("{pods: 1},", 21) + "]": ".steps",
	"onFailure: stop":                  ".onFailure",
	"drain: 2h":                        ".drain",
	"service: Web":                     ".service",
	"route: web":                       ".service",
	"{service: web, header: X-Canary}": ".route",
	"{service: web, route: web, steps: [{pods: 1}]}": ".steps",
	"steps: [{}]":                                                               ".steps[0]",
	"steps: [{pods: -1}]":                                                       ".steps[0].pods",
	"steps: [{pods: 1}, {pods: 0}]":                                             ".steps[1].pods",
	"{service: a, steps: [{pods: 0, traffic: 100%}]}":                           ".steps[0].pods",
	"steps: [{pods: 101%}]":                                                     ".steps[0].pods",
	"steps: [{pods: 1.5}]":                                                      ".steps[0].pods",
	"steps: [{pods: 2}, {pods: 1}]":                                             ".steps[1].pods",
	"steps: [{pods: 50%}, {pods: 20%}]":                                         ".steps[1].pods",
	"steps: [{for: 5}]":                                                         ".steps[0].for",
	"steps: [{for: -5s}]":                                                       ".steps[0].for",
	"steps: [{approve: sure}]":                                                  ".steps[0].approve",
	"steps: [{pods: 1, traffic: 100%}]":                                         ".steps[0].traffic",
	"{service: web, steps: [{pods: 1, traffic: 5%}]}":                           ".steps[0].traffic",
	"{service: web, steps: [{pods: 1, traffic: 100}]}":                          ".steps[0].traffic",
	"{service: web, steps: [{traffic: 100%}]}":                                  ".steps[0].pods",
	"{service: web, steps: [{pods: 1, traffic: 100%}, {traffic: 0%}]}":          ".steps[1].traffic",
	"checks: [{name: a, run: {image: 'A B'}}]":                                  ".checks[0].run.image",
	"checks: [{name: a, run: {command: [x], every: 0s}}]":                       ".checks[0].run.every",
	"checks: [{name: a, http: {}}]":                                             ".checks[0].http.port",
	"checks: [{name: a, http: {port: 70000}}]":                                  ".checks[0].http.port",
	"checks: [{name: a, http: {port: 80, path: '@elsewhere/'}}]":                ".checks[0].http.path",
	"checks: [{name: a, http: {port: 80, status: 2xx}}]":                        ".checks[0].http.status",
	"checks: [{name: a, http: {port: 80, headers: {A: \"b\\nC: d\"}}}]":         ".checks[0].http.headers[A]",
	"checks: [{name: a, compare: {total: t}}]":                                  ".checks[0].compare",
	"checks: [{name: a, compare: {total: t, bad: 'sum(b)'}}]":                   ".checks[0].compare.bad",
	"checks: [{name: a, compare: {bad: b, total: 't{pod=~\"$REVISION-.*\"}'}}]": ".checks[0].compare.total",
	"checks: [{name: a, compare: {total: t, bad: b, ratio: 0.5}}]":              ".checks[0].compare.ratio",
	"checks: [{name: a, compare: {total: t, bad: b, ignoreBelow: 5}}]":          ".checks[0].compare.ignoreBelow",
	"checks: [{name: a, compare: {total: t, bad: b, podLabel: 'a)'}}]":          ".checks[0].compare.podLabel",
	"checks: [{name: a}]":                                                       ".checks[0]",
	"checks: [{name: pods, run: {}}]":                                           ".checks[0].name",
	"checks: [{name: a, run: {}}, {name: a, run: {}}]":                          ".checks[1].name",
	"checks: [{name: a, run: {cmd: [x]}}]":                                      ".checks[0].run.cmd",
	"checks: [{name: a, run: {command: [$REVISION_HOST]}}]":                     ".checks[0].run.command",
	"checks: [{name: a, prometheus: {query: up}}]":                              ".checks[0].prometheus",
	"checks: [{name: a, prometheus: {query: up, min: 2, max: 1}}]":              ".checks[0].prometheus.min",
	"checks: [{name: a, prometheus: {query: up, min: 1, every: 1ms}}]":          ".checks[0].prometheus.every",
	"checks: [{name: a, prometheus: {query: up, min: 1, tolerate: -1}}]":        ".checks[0].prometheus.tolerate",
	"checks: [{name: a, prometheus: {query: up, min: 1, address: there}}]":      ".checks[0].prometheus.address",
}

func TestMistakesAreNamedByPath(t *testing.T) {
	for text, path := range mistakes {
		if _, errs := parse(text, ownLimits); len(errs) == 0 || errs[0].Field != Path.String()+path {
			t.Errorf("%.80q: got %v, want an error at %q", text, errs, path)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example, 3)
	for text := range mistakes {
		f.Add(text, 10)
	}
	f.Fuzz(func(t *testing.T, text string, replicas int) {
		plan, errs := parse(text, ownLimits)
		if replicas &= 0xffff; len(errs) > 0 {
			return
		}
		pods, traffic := 0, 0
		for i, step := range plan.Steps {
			nextPods, nextTraffic := step.Pods.Of(replicas), ptr.Deref(step.Traffic, 0)
			if nextPods < pods || nextPods > replicas || nextTraffic < traffic || nextTraffic > 100 || step.For < 0 {
				t.Fatalf("step %d is %+v, after %d pods and %d%%", i, step, pods, traffic)
			}
			pods, traffic = nextPods, nextTraffic
		}
	})
}
