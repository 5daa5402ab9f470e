// Package showcase fills a local cluster with a small fleet in various states, for `make dev` and the browser tests.
package showcase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	policyclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/policy/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// entry is a config, and the image of each of its revisions. Its last revision ends in the state, and the others roll out.
type entry struct {
	namespace, name string
	tags            []string
	state           health.Word
	edits           []fixture.Edit
	// plan is set with the last revision.
	plan string
}

const (
	checkoutPlan = `steps:
  - {pods: 1, for: 10s}
  - {pods: 50%, approve: true}
  - {pods: 100%, for: 1m}
checks:
  - name: errors
    compare: {bad: 'http_requests_total{code=~"5.."}', total: http_requests_total, every: 1s}
  - name: latency
    prometheus: {query: 'max(latency_p99_seconds{deployment="$REVISION"})', max: 0.5, every: 1s}
`
	blueGreenPlan = "{service: portal, drain: 1s, steps: [{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, for: 1m}]}"
	smokePlan     = "{steps: [{pods: 1}, {pods: 50%, for: 1m}], checks: [{name: smoke, run: {command: [/smoke-test]}}]}"
	frozenPolicy  = `{"apiVersion":"dc-apiserver.io/v1","kind":"ReleasePolicy","metadata":{"name":"billing"},"spec":{
		"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"billing"}},"freezes":[{"from":%q,"until":%q,"reason":"month-end close"}]}}`
)

var entries = []entry{
	{"shop", "checkout", []string{"2.3.0", "2.4.0", "2.5.0"}, health.AwaitingApproval, []fixture.Edit{fixture.Replicas(6), fixture.Hook("pre", appsv1.LifecycleHookFailurePolicyAbort, "migrate")}, checkoutPlan},
	{"shop", "portal", []string{"5.1.0", "5.2.0"}, health.AwaitingApproval, []fixture.Edit{fixture.Replicas(2)}, blueGreenPlan},
	{"shop", "search", []string{"1.8.2", "1.9.0-wrong"}, health.Failed, []fixture.Edit{fixture.Replicas(4)}, smokePlan},
	{"shop", "catalog", []string{"3.0.1", "3.0.2"}, health.Healthy, []fixture.Edit{fixture.Replicas(3)}, ""},
	{"billing", "ledger", []string{"7.2.0"}, health.Healthy, []fixture.Edit{fixture.Replicas(2)}, ""},
	{"billing", "invoices", []string{"4.0.3", "4.1.0"}, health.Frozen, []fixture.Edit{fixture.Replicas(2)}, ""},
	{"internal", "reports", []string{"0.9.0-broken"}, health.Down, []fixture.Edit{fixture.Timeout(5)}, ""},
	{"internal", "mailer", []string{"1.2.0", "1.3.0"}, health.RollingOut, []fixture.Edit{fixture.Replicas(4)}, "{steps: [{pods: 1, for: 24h}]}"},
	{"internal", "importer", []string{"1.0.0"}, health.Idle, []fixture.Edit{fixture.Replicas(0)}, ""},
}

// Fill returns once each config is in its state. The metrics of its checks are served until the context ends.
func Fill(ctx context.Context, cluster *localcluster.Cluster) error {
	prometheus, err := startPrometheus(ctx, cluster)
	if err != nil {
		return err
	}
	core := cluster.Client.CoreV1()
	for _, name := range []string{"shop", "billing", "internal"} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{extension.PrometheusAnnotation: prometheus}}}
		if _, err := core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	portal := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "portal"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "portal"}, Ports: []corev1.ServicePort{{Port: 80}}}}
	if _, err := core.Services("shop").Create(ctx, portal, metav1.CreateOptions{}); err != nil {
		return err
	}
	asPipeline := restclient.CopyConfig(cluster.Config)
	asPipeline.Impersonate = restclient.ImpersonationConfig{UserName: "release-pipeline", Groups: []string{"system:masters"}}
	asPipeline.WarningHandler = restclient.NoWarnings{}
	apps := versioned.NewForConfigOrDie(asPipeline)
	// The freeze begins when all other revisions have rolled out.
	if err := forEach(func(e entry) error { return e.rollOut(ctx, apps, false) }); err != nil {
		return err
	}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	policy := fmt.Appendf(nil, frozenPolicy, today.Format(time.RFC3339), today.AddDate(0, 0, 3).Format(time.RFC3339))
	policies := policyclient.NewForConfigOrDie(cluster.Config).PolicyV1()
	if err := policies.RESTClient().Post().Resource(policyv1.ReleasePolicies.Resource).Body(policy).Do(ctx).Error(); err != nil {
		return err
	}
	if err := await(ctx, func(ctx context.Context) (bool, error) {
		found, err := policies.ReleasePolicies().Get(ctx, "billing", metav1.GetOptions{})
		return err == nil && len(found.Status.Conditions) > 0, err
	}); err != nil {
		return err
	}
	return forEach(func(e entry) error { return e.rollOut(ctx, apps, true) })
}

func forEach(do func(entry) error) error {
	var group errgroup.Group
	for _, e := range entries {
		group.Go(func() error { return do(e) })
	}
	return group.Wait()
}

func await(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, done)
}

// rollOut makes either the revisions up to the last that is healthy, or the one after them.
func (e entry) rollOut(ctx context.Context, apps versioned.Interface, unhealthy bool) error {
	configs := apps.AppsV1().DeploymentConfigs(e.namespace)
	for i, tag := range e.tags {
		want, edits := health.Healthy, append(slices.Clone(e.edits), fixture.Image("registry.example.com/"+e.name+":"+tag))
		if i == len(e.tags)-1 {
			if want = e.state; e.plan != "" {
				edits = append(edits, fixture.Release(e.plan))
			}
		}
		if (want != health.Healthy) != unhealthy {
			continue
		}
		var err error
		if config := fixture.Config(e.name, edits...); i == 0 {
			_, err = configs.Create(ctx, config, metav1.CreateOptions{})
		} else {
			_, err = configs.Update(ctx, config, metav1.UpdateOptions{})
		}
		if err == nil {
			err = await(ctx, func(ctx context.Context) (bool, error) {
				found, err := configs.Get(ctx, e.name, metav1.GetOptions{})
				word, _ := health.Of(found)
				return word == want && found.Status.LatestVersion == int64(i+1), err
			})
		}
		if err != nil {
			return fmt.Errorf("bringing %s/%s to the status %s: %w", e.namespace, e.name, want, err)
		}
	}
	return nil
}
