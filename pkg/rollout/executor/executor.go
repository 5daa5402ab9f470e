// Package executor carries out the planner's actions. It decides nothing.
package executor

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// Journal is told of the executor's writes, so that the next plan is not made from an older cache.
type Journal interface {
	WroteConfig(*appsv1.DeploymentConfig)
	WroteRevision(*corev1.ReplicationController)
	WroteHelper(*corev1.Pod)
	// Disturbed says that the cluster did not take a write.
	Disturbed(*appsv1.DeploymentConfig)
}

// Executor holds the clients that actions need.
type Executor struct {
	Host     kubernetes.Interface
	Configs  appsclient.DeploymentConfigsGetter
	Recorder record.EventRecorder
	Journal  Journal
	Budget   *writebudget.Budget
}

// Run carries out actions in order, up to the first that fails. A pod that waits for the write budget blocks no other action.
func (e *Executor) Run(ctx context.Context, config *appsv1.DeploymentConfig, actions ...rollout.Action) (deferred error) {
	for _, action := range actions {
		_, createsPod := action.(rollout.CreatePod)
		switch err := e.take(ctx, config, action); {
		case createsPod && errors.Is(err, writebudget.ErrExhausted):
			deferred = err
		case err != nil:
			return err
		}
	}
	return deferred
}

func (e *Executor) take(ctx context.Context, config *appsv1.DeploymentConfig, action rollout.Action) error {
	switch action := action.(type) {
	case rollout.UpdateRevision:
		return e.updateRevision(ctx, config, action.Revision)
	case rollout.ConfirmRevision:
		// An update that changes nothing costs the host's etcd nothing.
		return e.noteFailedUpdate(ctx, config, action.Revision, e.update(ctx, action.Revision))
	case rollout.CreatePod:
		return e.noteRefusal(ctx, config, action.Revision, e.createPod(ctx, action))
	case rollout.ProvideDeployerAccount:
		return e.noteRefusal(ctx, config, action.Revision, e.provideDeployerAccount(ctx, config.Namespace))
	case rollout.UngatePod:
		return e.ungatePod(ctx, action.Pod)
	case rollout.StopPod:
		return e.stopPod(ctx, action)
	case rollout.DeletePod:
		return e.DeletePod(ctx, action)
	case rollout.ConfirmPodGone:
		return e.confirmPodGone(ctx, config.Namespace, action)
	case rollout.PauseConfig:
		return e.pause(ctx, config)
	case rollout.Event:
		e.Recorder.Event(config, action.Type, action.Reason, action.Message)
		return nil
	}
	return fmt.Errorf("unknown action %T", action)
}

func (e *Executor) updateRevision(ctx context.Context, config *appsv1.DeploymentConfig, r *revision.Revision) error {
	return e.noteFailedUpdate(ctx, config, r, e.WriteRevision(ctx, r, rolloutPart))
}

func (e *Executor) noteFailedUpdate(ctx context.Context, config *appsv1.DeploymentConfig, r *revision.Revision, err error) error {
	if err == nil || errors.Is(err, writebudget.ErrExhausted) {
		return err
	}
	noted := false
	if apierror.IsRefusal(err) {
		e.Recorder.Eventf(config, corev1.EventTypeWarning, "RevisionUpdateRefused", "Cannot update %s: %v", r.Name, err)
		failure := e.noteRefusedUpdate(ctx, config, fmt.Sprintf("%s cannot be scaled to %d: %v", r.Name, r.Size(), err))
		noted = failure == nil || apierrors.IsConflict(failure)
	}
	// A refusal is no outage, so it gives the rollout no new timeout.
	if !noted && !apierrors.IsConflict(err) {
		e.Journal.Disturbed(config)
	}
	return fmt.Errorf("updating %s: %w", r.Name, err)
}

// noteRefusedUpdate stores a refusal on the revision that is rolling out, which need not be the refused one.
func (e *Executor) noteRefusedUpdate(ctx context.Context, config *appsv1.DeploymentConfig, message string) error {
	live, err := e.Host.CoreV1().ReplicationControllers(config.Namespace).Get(ctx, revision.Name(config.Name, config.Status.LatestVersion), metav1.GetOptions{})
	if err != nil {
		return err
	}
	target := revision.Owned(config, []*corev1.ReplicationController{live}).Newest()
	if target == nil || !target.Phase().Active() {
		return nil
	}
	state, err := target.State()
	if err != nil && target.Phase() != revision.New {
		return err
	}
	// One stored refusal is enough. Another, with a request's ID in it, would cause an event and so the next request at once.
	if state.Refusal != "" {
		return nil
	}
	state.Refusal, target = message, target.Copy()
	target.SetState(state)
	return e.WriteRevision(ctx, target, rolloutPart)
}

// rolloutPart is the part of the write budget for the planner's own updates.
const rolloutPart = "rollout"

// WriteRevision stores a revision within its namespace's budget, in which each part has free writes of its own.
// A new size or stage never waits for the budget, nor does the verdict that fails a rollout.
func (e *Executor) WriteRevision(ctx context.Context, r *revision.Revision, part string) error {
	write := writebudget.Write{
		Namespace: r.Namespace, Object: r.UID, Part: part, Bytes: r.ReplicationController.Size(),
		Milestone: fmt.Sprint(r.Milestone(), r.Size(), steps.FailsByMetric(r)),
	}
	return e.Budget.Do(write, func() error { return e.update(ctx, r) })
}

func (e *Executor) update(ctx context.Context, r *revision.Revision) error {
	written, err := e.Host.CoreV1().ReplicationControllers(r.Namespace).Update(ctx, r.ReplicationController, metav1.UpdateOptions{})
	// A write that changed nothing sends no event to wait for.
	if err == nil && written.ResourceVersion != r.ResourceVersion {
		e.Journal.WroteRevision(written)
	}
	return err
}

func (e *Executor) pause(ctx context.Context, config *appsv1.DeploymentConfig) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"paused":true}}`, config.ResourceVersion)
	written, err := e.Configs.DeploymentConfigs(config.Namespace).Patch(ctx, config.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("pausing at the gate: %w", err)
	}
	e.Journal.WroteConfig(written)
	return nil
}
