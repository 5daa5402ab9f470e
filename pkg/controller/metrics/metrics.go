// Package metrics tells Prometheus about rollouts. It reads revisions, so it sees the work of deployer pods too.
package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// openShift is the prefix of OpenShift's metrics, which existing dashboards use.
const openShift = "openshift_apps_deploymentconfigs_"

var (
	completeRollouts = prometheus.NewDesc(openShift+"complete_rollouts_total",
		"Kept revisions by their outcome.", []string{"phase"}, nil)
	lastFailure = prometheus.NewDesc(openShift+"last_failed_rollout_time",
		"When the newest revision of a config was created, if it failed.", []string{"namespace", "name", "latest_version"}, nil)
	activeDuration = prometheus.NewDesc(openShift+"active_rollouts_duration_seconds",
		"How long an unfinished rollout has lasted.", []string{"namespace", "name", "phase", "latest_version"}, nil)
	desiredReplicas = prometheus.NewDesc("dc_apiserver_config_desired_replicas",
		"The pods that a config asks for outside a rollout.", []string{"namespace", "name"}, nil)
	availableReplicas = prometheus.NewDesc("dc_apiserver_config_available_replicas",
		"The available pods of all of a config's revisions.", []string{"namespace", "name"}, nil)
	awaitingApproval = prometheus.NewDesc("dc_apiserver_config_awaiting_approval",
		"1 for each config whose latest rollout waits for an approval.", []string{"namespace", "name", "latest_version"}, nil)
	leading = prometheus.NewDesc("dc_apiserver_leader", "Whether this server runs the controllers.", nil, nil)
)

// Observer counts what happens, and reports on the cache while this server leads.
type Observer struct {
	cache         atomic.Pointer[cache.Cache]
	durations     *prometheus.HistogramVec
	hooks         *prometheus.CounterVec
	checks        *prometheus.CounterVec
	requests      *prometheus.CounterVec
	notifications *prometheus.CounterVec
	deferred      prometheus.Counter
}

// Register returns an Observer whose metrics the registry has.
func Register(registry prometheus.Registerer) *Observer {
	o := &Observer{
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dc_apiserver_rollout_duration_seconds", Help: "How long rollouts took, less their pauses.", Buckets: prometheus.ExponentialBuckets(0.5, 2, 15),
		}, []string{"strategy", "outcome"}),
		hooks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dc_apiserver_hook_results_total", Help: "Hooks that have ended.",
		}, []string{"hook", "result"}),
		checks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dc_apiserver_check_results_total", Help: "Outcomes of the checks of release plans.",
		}, []string{"type", "outcome"}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dc_apiserver_registry_results_total", Help: "Operations on image registries.",
		}, []string{"operation", "result"}),
		notifications: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dc_apiserver_notification_results_total", Help: "Attempts to deliver a notification, and notifications that were given up.",
		}, []string{"format", "result"}),
		deferred: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "dc_apiserver_deferred_writes_total", Help: "Writes that had to wait for their namespace's budget.",
		}),
	}
	registry.MustRegister(o, o.durations, o.hooks, o.checks, o.requests, o.notifications, o.deferred)
	return o
}

// Lead sets the cache to report on, or nil.
func (o *Observer) Lead(cache *cache.Cache) { o.cache.Store(cache) }

// RegistryRequest counts an operation. An empty reason is success.
func (o *Observer) RegistryRequest(operation string, reason image.Reason) {
	o.requests.WithLabelValues(operation, cmp.Or(string(reason), "Success")).Inc()
}

// CountNotification counts one result. A team chooses the format, and a label must not take any value.
func (o *Observer) CountNotification(format policyv1.NotificationFormat, result string) {
	if !notify.IsFormat(format) {
		format = "unknown"
	}
	o.notifications.WithLabelValues(string(format), result).Inc()
}

// WriteDeferred counts a write that has to wait.
func (o *Observer) WriteDeferred() { o.deferred.Inc() }

// CountCheck counts one outcome. RevisionChanged cannot count measurements, because not each is stored on the revision.
func (o *Observer) CountCheck(kind string, outcome revision.CheckOutcome) {
	o.checks.WithLabelValues(kind, strings.ReplaceAll(string(outcome), " ", "_")).Inc()
}

// RevisionChanged counts the hooks, the checks and the rollout that have ended with this change.
func (o *Observer) RevisionChanged(before, after *revision.Revision) {
	if !before.Phase().Active() || maps.Equal(before.Annotations, after.Annotations) {
		return
	}
	if state, _ := before.State(); state.Hook != nil && !after.Cancelled() {
		ran := status.Hooks(before)
		for _, hook := range status.Hooks(after) {
			if hook.Phase != status.HookRunning && slices.Contains(ran, status.HookStatus{Name: hook.Name, Phase: status.HookRunning}) {
				o.hooks.WithLabelValues(hook.Name, string(hook.Phase)).Inc()
			}
		}
	}
	if after.HasOptions() {
		o.countChecks(steps.Of(before), steps.Of(after))
	}
	if !after.Phase().Finished() {
		return
	}
	state, _ := after.State()
	if config, err := after.SharedConfig(); err == nil && !state.StartedAt.IsZero() {
		// Users can edit the annotation, and a label must not take any value.
		strategy := config.Spec.Strategy.Type
		if strategy != appsv1.DeploymentStrategyTypeRolling && strategy != appsv1.DeploymentStrategyTypeRecreate {
			strategy = appsv1.DeploymentStrategyTypeCustom
		}
		o.durations.WithLabelValues(string(strategy), outcome(after)).Observe(max(state.EndedAt.Sub(state.StartedAt)-state.PausedFor, 0).Seconds())
	}
}

func (o *Observer) countChecks(before, after steps.Progress) {
	if after.Step == nil {
		return
	}
	types := map[string]string{checks.Pods: "pods"}
	for _, check := range after.Plan.Checks {
		if check.Command != nil {
			types[check.Name] = "run"
		}
	}
	for _, verdict := range after.Step.Verdicts {
		counted := before.Step != nil && before.Step.Number == after.Step.Number && before.Step.Verdict(verdict.Check).At.Equal(verdict.At)
		running := types[verdict.Check] == "run" && verdict.Outcome == revision.CheckNoData
		// Users can edit the annotation, and a label must not take any value.
		known := slices.Contains([]revision.CheckOutcome{revision.CheckPassed, revision.CheckFailed, revision.CheckNoData, revision.CheckError}, verdict.Outcome)
		if known && !counted && !running && types[verdict.Check] != "" {
			o.CountCheck(types[verdict.Check], verdict.Outcome)
		}
	}
}

func outcome(r *revision.Revision) string {
	switch {
	case r.Phase() == revision.Complete:
		return "available"
	case r.Cancelled():
		return "cancelled"
	}
	return "failed"
}

func (*Observer) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{completeRollouts, lastFailure, activeDuration, desiredReplicas, availableReplicas, awaitingApproval, leading} {
		out <- description
	}
}

// Collect is part of prometheus.Collector. Only the leader reports on rollouts, so a sum over replicas is right.
func (o *Observer) Collect(out chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	leaderCache := o.cache.Load()
	if leaderCache == nil {
		gauge(leading, 0)
		return
	}
	gauge(leading, 1)
	finished := map[string]float64{"available": 0, "failed": 0, "cancelled": 0}
	for _, config := range leaderCache.ConfigsIn(metav1.NamespaceAll) {
		gauge(desiredReplicas, float64(config.Spec.SteadyReplicas()), config.Namespace, config.Name)
		gauge(availableReplicas, float64(config.Status.AvailableReplicas), config.Namespace, config.Name)
		if health.AwaitsApproval(config) {
			gauge(awaitingApproval, 1, config.Namespace, config.Name, fmt.Sprint(config.Status.LatestVersion))
		}
		revisions := revision.Owned(config, leaderCache.OutlinesOf(cache.KeyOf(config)))
		for _, r := range revisions {
			switch version := fmt.Sprint(r.Number); {
			case r.Phase().Active():
				gauge(activeDuration, time.Since(r.CreationTimestamp.Time).Seconds(), r.Namespace, r.ConfigName, strings.ToLower(string(r.Phase())), version)
			case r.Phase().Finished():
				if finished[outcome(r)]++; outcome(r) == "failed" && r == revisions.Newest() {
					gauge(lastFailure, float64(r.CreationTimestamp.Unix()), r.Namespace, r.ConfigName, version)
				}
			}
		}
	}
	for phase, count := range finished {
		gauge(completeRollouts, count, phase)
	}
}
