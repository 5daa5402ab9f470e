package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

func (p *plugin) describe() *cobra.Command {
	command := &cobra.Command{
		Use:     "describe",
		Short:   "Show a config's strategy, triggers, hooks, revisions, conditions and events",
		Example: "  kubectl dc describe web",
	}
	return p.forOne(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		revisions, err := p.revisions(ctx, config)
		if err != nil {
			return err
		}
		events, err := p.kube.CoreV1().Events(config.Namespace).List(ctx,
			metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(config.UID)).String()})
		if err != nil {
			return err
		}
		status := &config.Status
		table := newColumns(p.Out)
		table.row("Name:", config.Name)
		table.row("Namespace:", config.Namespace)
		table.row("Labels:", labels.FormatLabels(config.Labels))
		table.row("Selector:", labels.FormatLabels(config.Spec.Selector))
		table.row("Replicas:", fmt.Sprintf("%d desired, %d updated, %d available, %d in all", config.Spec.Replicas, status.UpdatedReplicas, status.AvailableReplicas, status.Replicas))
		table.row("Paused:", fmt.Sprint(config.Spec.Paused))
		table.row("Strategy:", describeStrategy(config))
		table.section("Containers", containerRows(config))
		table.section("Triggers", triggerRows(config))
		table.section("Hooks", hookRows(config))
		if rows := planRows(config); len(rows) > 0 {
			table.section("Release plan", rows)
		}
		if rows := policyRows(config, revisions); len(rows) > 0 {
			table.section("Release policies of "+revisions.Newest().Name, rows)
		}
		table.section("Revisions", revisionRows(config, revisions), "NAME", "PHASE", "DESIRED", "CURRENT", "READY", "AVAILABLE", "AGE", "BY", "CAUSE")
		table.section("Conditions", conditionRows(status), "TYPE", "STATUS", "REASON", "MESSAGE")
		table.section("Events", eventRows(events.Items), "AGE", "TYPE", "REASON", "MESSAGE")
		return table.Flush()
	})
}

func (c columns) section(title string, rows [][]string, headings ...string) {
	if len(rows) == 0 {
		c.row(title + ": none")
		return
	}
	c.row(title + ":")
	if len(headings) > 0 {
		rows = slices.Insert(rows, 0, headings)
	}
	for _, cells := range rows {
		cells[0] = "  " + cells[0]
		c.row(cells...)
	}
}

func describeStrategy(config *appsv1.DeploymentConfig) string {
	strategy := &config.Spec.Strategy
	parts := []string{string(strategy.Type)}
	if params := strategy.RollingParams; strategy.Type == appsv1.DeploymentStrategyTypeRolling {
		parts = append(parts, "max surge "+params.MaxSurge.String(), "max unavailable "+params.MaxUnavailable.String())
	}
	parts = append(parts, fmt.Sprintf("timeout %ds", strategy.TimeoutSeconds()))
	if gates := config.Annotations[extension.PauseAtAnnotation]; gates != "" {
		parts = append(parts, "gates at "+gates)
	}
	if params := strategy.CustomParams; params != nil {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprintf("deployer %s %q", params.Image, params.Command)), " "))
	}
	return strings.Join(parts, ", ")
}

func containerRows(config *appsv1.DeploymentConfig) (rows [][]string) {
	for _, container := range config.Spec.Containers() {
		rows = append(rows, []string{container.Name, container.Image})
	}
	return rows
}

func triggerRows(config *appsv1.DeploymentConfig) (rows [][]string) {
	if config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
		rows = append(rows, []string{"ConfigChange", "the template"})
	}
	for _, params := range config.Spec.ImageTriggers() {
		rows = append(rows, []string{"ImageChange", fmt.Sprintf("%s into %s, automatic: %t, last: %s",
			params.From.Name, strings.Join(params.ContainerNames, ","), params.Automatic, cmp.Or(params.LastTriggeredImage, "unresolved"))})
	}
	if trigger.Reloads(config) {
		rows = append(rows, []string{"Reload", "the template's ConfigMaps and Secrets"})
	}
	return rows
}

func hookRows(config *appsv1.DeploymentConfig) (rows [][]string) {
	for _, hook := range validation.Hooks(&config.Spec.Strategy) {
		var actions []string
		if exec := hook.ExecNewPod; exec != nil {
			actions = append(actions, fmt.Sprintf("run %q in %s", exec.Command, exec.ContainerName))
		}
		for _, tag := range hook.TagImages {
			actions = append(actions, fmt.Sprintf("tag the image of %s as %s", tag.ContainerName, tag.To.Name))
		}
		rows = append(rows, []string{strings.TrimPrefix(hook.Path.String(), "spec.strategy."), string(hook.FailurePolicy), strings.Join(actions, "; ")})
	}
	return rows
}

func planRows(config *appsv1.DeploymentConfig) (rows [][]string) {
	plan, _ := release.Of(config)
	for i, step := range plan.Steps {
		rows = append(rows, []string{fmt.Sprint("step ", i+1), steps.Describe(step, int(config.Spec.Replicas))})
	}
	for _, check := range plan.Checks {
		rows = append(rows, []string{"check " + check.Name, check.Describe()})
	}
	for _, row := range [][]string{{"service", plan.Service}, {"route", plan.Route}, {"header", plan.Header}} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	if plan.Holds {
		rows = append(rows, []string{"on failure", "hold"})
	}
	return rows
}

// policyRows names the policies of the newest revision, and shows its plan if they have added to that. Tenants need not be able to read policies.
func policyRows(config *appsv1.DeploymentConfig, revisions revision.List) (rows [][]string) {
	newest := revisions.Newest()
	if newest == nil {
		return nil
	}
	entry := history.Of(config, revisions).Get(newest.Number)
	for _, name := range entry.Policies.Names {
		rows = append(rows, []string{"policy", name})
	}
	if entry.Policies.More > 0 {
		rows = append(rows, []string{"policy", fmt.Sprintf("and %d more", entry.Policies.More)})
	}
	if was, err := newest.Config(); err == nil && entry.Required {
		was.Spec.Replicas = config.Spec.Replicas
		rows = append(rows, planRows(was)...)
	}
	return rows
}

func revisionRows(config *appsv1.DeploymentConfig, revisions revision.List) (rows [][]string) {
	describe := biographies(config, revisions)
	for _, r := range slices.Backward(revisions) {
		b, phase := describe(r), string(r.Phase())
		if b.Serving {
			phase += " (serving)"
		}
		rows = append(rows, []string{
			r.Name, phase, fmt.Sprint(r.Size()), fmt.Sprint(r.Status.Replicas), fmt.Sprint(r.Status.ReadyReplicas),
			fmt.Sprint(r.Status.AvailableReplicas), age(r.CreationTimestamp), b.Author(), b.Story(),
		})
	}
	return rows
}

func conditionRows(status *appsv1.DeploymentConfigStatus) (rows [][]string) {
	for _, condition := range status.Conditions {
		rows = append(rows, []string{string(condition.Type), string(condition.Status), condition.Reason, condition.Message})
	}
	return rows
}

func eventRows(events []corev1.Event) (rows [][]string) {
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	for _, event := range events {
		rows = append(rows, []string{age(event.LastTimestamp), event.Type, event.Reason, event.Message})
	}
	return rows
}
