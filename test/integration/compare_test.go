package integration

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// counters gives each pod 100 requests between two scrapes, of which a fixed number fail. A series exists from its first request.
type counters struct {
	lock sync.Mutex
	// failing has that number for each version, and counts the requests of each pod by status code.
	failing map[string]int
	counts  map[string]map[int]int
	// services has those through which a ServiceMonitor finds each revision's pods.
	services map[string][]string
}

func countRequests(c *harness.Case, failing map[string]int) *counters {
	all := &counters{failing: failing, counts: map[string]map[int]int{}, services: map[string][]string{"web-1": {"web"}, "web-2": {"web-2"}, "web-3": {"web"}}}
	scrape(c, func(w io.Writer) {
		pods, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: revision.PodRevisionLabel})
		if err != nil {
			return // The test has ended.
		}
		all.lock.Lock()
		defer all.lock.Unlock()
		for _, pod := range pods.Items {
			counts, bad := all.counts[pod.Name], all.failing[pod.Labels[revision.PodRevisionLabel]]
			counts = map[int]int{200: counts[200] + 100 - bad, 500: counts[500] + bad}
			all.counts[pod.Name] = counts
			for code, count := range counts {
				for _, service := range all.services[pod.Labels[revision.PodRevisionLabel]] {
					if count > 0 {
						fmt.Fprintf(w, "requests_total{namespace=%q,service=%q,pod=%q,code=\"%d\"} %d\n", c.Namespace, service, pod.Name, code, count)
					}
				}
			}
		}
	})
	return all
}

func (all *counters) change(edit func()) {
	all.lock.Lock()
	defer all.lock.Unlock()
	edit()
}

func comparing(steps, counted string) fixture.Edit {
	return fixture.Release(fmt.Sprintf("{steps: %s, checks: [{name: errors, compare: {%s, total: requests_total, every: 1s}}]}", steps, counted))
}

// awaitEvidence waits until the new revision has had this many more requests.
func awaitEvidence(c *harness.Case, name string, more float64) (e revision.Evidence) {
	read := func() revision.Evidence {
		return cmp.Or(steps.Of(c.Revision(name)).Step, &revision.Step{}).Verdict("errors").Evidence
	}
	goal := read().New.Total + more
	c.Until("the check has seen more requests", func() bool { e = read(); return e.New.Total >= goal })
	return e
}

func TestCompareCountsEachRequestOnce(t *testing.T) {
	c := cluster.Parallel(t)
	all := countRequests(c, map[string]int{"web-1": 2, "web-2": 2})
	c.Deploy(fixture.Config("web", fixture.Replicas(4), comparing("[{pods: 1, approve: true}, {pods: 2, approve: true}]", `bad: 'requests_total{code="500"}'`)))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	awaitEvidence(c, "web-2", 700)
	all.change(func() { all.services["web-2"] = []string{"web", "web-2"} })
	counted := awaitEvidence(c, "web-2", 300).New
	var served float64
	all.change(func() {
		for pod, counts := range all.counts {
			if strings.HasPrefix(pod, "web-2-") {
				served += float64(counts[200] + counts[500])
			}
		}
	})
	if counted.Total > served {
		t.Errorf("it counts %g of %g requests", counted.Total, served)
	}

	all.change(func() { clear(all.counts) })
	awaitEvidence(c, "web-2", 200)
	c.Run("kubectl delete pod -l deployment=web-2")
	awaitEvidence(c, "web-2", 200)
	c.Run("kubectl dc approve web")
	c.Says("web", appsv1.DeploymentReconciling, "it is at step 2")
	e := awaitEvidence(c, "web-2", 200)
	harness.Equal(t, "requests, from the bad ones", []float64{50 * e.New.Bad, 50 * e.Serving.Bad}, []float64{e.New.Total, e.Serving.Total})
	if e.New.Total < 1600 {
		t.Errorf("the evidence of the first step is lost: %+v", e)
	}

	all.change(func() { all.failing["web-2"] = 60 })
	c.Says("web", appsv1.DeploymentStalled, "of the requests to web-2 were bad")
	c.Says("web", appsv1.DeploymentStalled, "and 2% of those to web-1")
}

func TestCompareUnderRecreateUsesTheServingRevisionsPast(t *testing.T) {
	c := cluster.Parallel(t)
	all := countRequests(c, map[string]int{"web-1": 1, "web-2": 1, "web-3": 30})
	c.Deploy(fixture.Config("web", fixture.Recreate, comparing("[]", `good: 'requests_total{code="200"}'`)))
	c.Until("web-1 has a past", func() (has bool) {
		all.change(func() {
			for _, counts := range all.counts {
				has = counts[500] > 3
			}
		})
		return has
	})
	c.Edit("web", fixture.Version(2))
	c.RolledOut("web", 2)
	harness.Contains(t, c.Run("kubectl dc logs web --rollout"), "Finished the final checks: the check errors passed: 1% of the requests to web-2")

	c.Edit("web", fixture.Version(3))
	c.Says("web", appsv1.DeploymentStalled, "at the final checks, the check errors failed: 30% of the requests to web-3")
	c.AwaitSizes(harness.Sizes{"web-1": 0, "web-2": 1, "web-3": 0})
}
