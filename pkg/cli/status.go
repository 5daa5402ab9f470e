package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

func (p *plugin) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Wait for the outcome of a rollout",
		Long: "Waits until the rollout succeeds, and exits with 1 if it fails or is held, its pods have failed since, or the timeout passes.\n" +
			"It also fails if a trigger has a change that cannot roll out.\n" +
			"Without --revision it moves on to a newer rollout that supersedes the one in hand.\n" +
			"A terminal gets a live view, and a pipe plain lines.",
		Example: "  kubectl dc status web\n  kubectl dc status web --revision=4 --timeout=10m\n  kubectl dc status --all",
	}
	output := addFormat(command)
	pinned := command.Flags().Int64("revision", 0, "Wait for this revision and no other")
	timeout := command.Flags().Duration("timeout", 0, "How long to wait for all configs together; 0 is for ever")
	var deadline time.Time
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		if *timeout > 0 && deadline.IsZero() {
			deadline = time.Now().Add(*timeout)
		}
		if output.printer == nil {
			_, err := p.follow(ctx, config, *pinned, deadline, newDisplay(p.raw.Out))
			return err
		}
		config, err := p.follow(ctx, config, *pinned, deadline, newDisplay(p.raw.ErrOut))
		return errors.Join(err, output.printer.PrintObj(config, p.Out))
	})
}

// follow polls until the rollout has an outcome. It polls once even after the deadline, so a finished rollout is never reported as timed out.
func (p *plugin) follow(ctx context.Context, config *appsv1.DeploymentConfig, pinned int64, deadline time.Time, out display) (*appsv1.DeploymentConfig, error) {
	for {
		now, err := p.look(ctx, config, pinned)
		var waitsFor string
		switch {
		case err == nil:
			config, waitsFor = now.config, now.waitsFor()
			over, failure := now.outcome()
			if out.show(now); over && failure == nil && pinned == 0 {
				return config, p.checkTriggers(ctx, config)
			} else if over {
				return config, failure
			}
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return config, err
		default:
			// The rollout outlives a restart of the server, and so should the wait for it.
			waitsFor = err.Error()
			out.retrying(err)
		}
		if !deadline.IsZero() && time.Now().After(deadline) {
			return config, fmt.Errorf("timed out, and the rollout goes on: %s", cmp.Or(waitsFor, "its pods are starting"))
		}
		select {
		case <-ctx.Done():
			return config, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// checkTriggers fails if the config has a change that does not roll out, so that a pipeline does not take the last rollout for its own.
func (p *plugin) checkTriggers(ctx context.Context, config *appsv1.DeploymentConfig) error {
	if refused := config.Status.Condition(appsv1.DeploymentTriggerRefused); refused.Status == corev1.ConditionTrue {
		return errors.New(refused.Message)
	}
	if len(trigger.Suspended(config)) == 0 {
		return nil
	}
	// The condition lags by up to a poll, whereas a dry run asks the registry now. Not every user may make one.
	request := &appsv1.DeploymentRequest{Name: config.Name, Latest: true, Force: true}
	if resolved, err := p.configs(config.Namespace).Instantiate(ctx, config.Name, request, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
		var tags []string
		for _, params := range trigger.SuspendedTriggers(config) {
			if slices.ContainsFunc(resolved.Spec.ImageTriggers(), func(now *appsv1.DeploymentTriggerImageChangeParams) bool {
				return now.From == params.From && trigger.HoldsBack(config, params, now.LastTriggeredImage)
			}) {
				tags = append(tags, params.From.Name)
			}
		}
		if len(tags) > 0 {
			return errors.New(trigger.HeldBackMessage(config, tags))
		}
	} else if held := config.Status.Condition(appsv1.DeploymentImageHeldBack); held.Status == corev1.ConditionTrue {
		return errors.New(held.Message)
	}
	return nil
}

func (p *plugin) look(ctx context.Context, known *appsv1.DeploymentConfig, pinned int64) (moment, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	config, err := p.configs(known.Namespace).Get(ctx, known.Name, metav1.GetOptions{})
	if err != nil {
		return moment{}, err
	}
	revisions, err := p.revisions(ctx, config)
	number := cmp.Or(pinned, max(config.Status.LatestVersion, ptr.Deref(revisions.Newest(), revision.Revision{}).Number))
	return moment{label: p.label(config), config: config, revisions: revisions, number: number, target: revisions.Get(number), pinned: pinned != 0}, err
}

// moment is the state of a rollout at one poll.
type moment struct {
	label     string
	config    *appsv1.DeploymentConfig
	revisions revision.List
	number    int64
	// target is nil until the revision is created.
	target *revision.Revision
	pinned bool
}

// outcome reads the revision's phase, because a cancel or retry changes that before the config's status.
func (m moment) outcome() (over bool, failure error) {
	status := &m.config.Status
	reason := status.Condition(appsv1.DeploymentProgressing).Reason
	unseen := status.ObservedGeneration < m.config.Generation || reason == appsv1.ReasonWaitingForImage || reason == appsv1.ReasonWaitingForRevisions
	switch {
	case unseen && (!m.pinned || m.target == nil):
		return false, nil
	case m.number == 0 && m.config.Spec.Paused:
		return true, errors.New("it is paused and has never been rolled out; 'kubectl dc resume' lets it start")
	case m.number == 0:
		return true, errors.New("it has never been rolled out; 'kubectl dc latest' starts its first rollout")
	case m.target == nil && m.number != status.LatestVersion:
		return true, fmt.Errorf("it has no revision %d; 'kubectl dc history' lists those that are kept", m.number)
	case m.isHeld():
		return true, fmt.Errorf("revision %d is held: %s; it goes on once the cause is gone, 'kubectl dc approve' overrules a check, and 'kubectl dc cancel' goes back",
			m.number, revision.OneLine(steps.Of(m.target).HeldBy()))
	case m.target == nil || m.target.Phase().Active() || m.holdsPausedChange():
		return false, nil
	case m.target.Phase() == revision.Complete:
		return m.outcomeOfComplete()
	}
	why, advice := m.target.Reason(), "no revision serves"
	if ending := history.Of(m.config, m.revisions).EndingOf(m.target); ending != nil {
		why = ending.String()
	}
	if serving := m.revisions.Serving(); serving != nil {
		advice = fmt.Sprintf("revision %d serves", serving.Number)
	}
	return true, fmt.Errorf("revision %d failed: %s; %s, and 'kubectl dc logs --revision=%[1]d' has the details", m.number, revision.OneLine(why), advice)
}

func (m moment) progress() steps.Progress {
	return history.Of(m.config, m.revisions).Progress(m.target)
}

// isHeld is false once someone has overruled the failure, which the controller is about to act on.
func (m moment) isHeld() bool {
	if m.target == nil || !m.target.Phase().Active() || m.target.Cancelled() {
		return false
	}
	progress := m.progress()
	return progress.HeldBy() != "" && !progress.Overruled()
}

func (m moment) holdsPausedChange() bool {
	return !m.pinned && m.config.Status.Condition(appsv1.DeploymentReconciling).Reason == appsv1.ReasonPaused
}

// outcomeOfComplete fails if the latest revision's pods have failed since, and waits while none has started yet.
func (m moment) outcomeOfComplete() (over bool, failure error) {
	status := &m.config.Status
	reconciling, lost := status.Condition(appsv1.DeploymentReconciling), status.Condition(appsv1.DeploymentConfigurationLost)
	switch {
	case m.number != status.LatestVersion || status.Condition(appsv1.DeploymentProgressing).Reason != appsv1.ReasonRevisionAvailable:
		return true, nil // The status is about another revision, or has yet to catch up.
	case lost.Status == corev1.ConditionTrue:
		return true, fmt.Errorf("revision %d has rolled out, but %s", m.number, lost.Message)
	case reconciling.Reason == health.ReasonPodsFailing && status.Condition(appsv1.DeploymentAvailable).Status != corev1.ConditionTrue:
		return true, fmt.Errorf("revision %d has rolled out, but %s", m.number, reconciling.Message)
	}
	return status.AvailableReplicas > 0 || m.config.Spec.SteadyReplicas() == 0, nil
}

// waitsFor is what the config's status says that the rollout waits for, if anything.
func (m moment) waitsFor() string {
	cause := status.CauseOf(m.config.Status.Condition(appsv1.DeploymentProgressing))
	switch over, _ := m.outcome(); {
	case over || m.config.Status.Condition(appsv1.DeploymentStalled).Status == corev1.ConditionTrue:
		return ""
	case m.target != nil && m.target.Phase().Finished() && !m.config.Spec.Paused:
		return m.config.Status.Condition(appsv1.DeploymentReconciling).Message
	case m.holdsPausedChange() && m.target != nil && m.target.Phase().Finished():
		return m.config.Status.Condition(appsv1.DeploymentReconciling).Message + " ('kubectl dc resume')"
	case m.config.Spec.Paused:
		return cmp.Or(cause, "it is paused") + " ('kubectl dc resume')"
	}
	return cause
}

func (m moment) headline() string {
	switch over, failure := m.outcome(); {
	case over && failure == nil:
		return fmt.Sprintf("%s: revision %d successfully rolled out", m.label, m.number)
	case m.target != nil && m.target.Phase() == revision.Complete && m.config.Status.ObservedGeneration == m.config.Generation && !m.holdsPausedChange():
		return fmt.Sprintf("%s: revision %d lacks available pods", m.label, m.number)
	case m.isHeld():
		return fmt.Sprintf("%s: revision %d is held", m.label, m.number)
	case over && m.target != nil:
		return fmt.Sprintf("%s: revision %d failed", m.label, m.number)
	case m.target == nil || !m.target.Phase().Active():
		return m.label + ": no rollout has started"
	}
	return fmt.Sprintf("%s: rolling out revision %d", m.label, m.number)
}
