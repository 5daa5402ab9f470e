package executor

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// DeployerRole is the ClusterRole that the chart installs, and the only one that the server may bind.
const DeployerRole = "dc-apiserver-deployer"

// refusal is a rejection by the API server, which the user has to see. Passing errors are only retried.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refused(what string, err error) error {
	wrapped := fmt.Errorf("%s cannot be created: %w", what, err)
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsConflict(err) {
		return wrapped
	}
	return refusal{wrapped}
}

// createPod counts towards the budget, since a pod that its node rejects is made again and again.
func (e *Executor) createPod(ctx context.Context, action rollout.CreatePod) error {
	write := writebudget.Write{Namespace: action.Pod.Namespace, Object: action.Revision.UID, Part: action.Pod.Name, Milestone: action.Revision.Milestone(), Bytes: action.Pod.Size()}
	return e.Budget.Do(write, func() error { return e.createOrFindPod(ctx, action) })
}

func (e *Executor) createOrFindPod(ctx context.Context, action rollout.CreatePod) error {
	pods := e.Host.CoreV1().Pods(action.Pod.Namespace)
	pod, err := pods.Create(ctx, action.Pod, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		if pod, err = pods.Get(ctx, action.Pod.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if !action.Revision.HasHelper(pod) {
			return refusal{fmt.Errorf("pod %s cannot be created: a pod of that name exists and does not belong to %s", pod.Name, action.Revision.Name)}
		}
	}
	if err != nil {
		return refused("pod "+action.Pod.Name, err)
	}
	e.Journal.WroteHelper(pod)
	return nil
}

// noteRefusal stores a refusal on the revision, where conditions and the timeout find it. It returns cause.
func (e *Executor) noteRefusal(ctx context.Context, config *appsv1.DeploymentConfig, r *revision.Revision, cause error) error {
	if !errors.As(cause, new(refusal)) {
		return cause
	}
	state, err := r.State()
	if err != nil || state.Refusal == revision.OneLine(cause.Error()) {
		return cause
	}
	state.Refusal, r = cause.Error(), r.Copy()
	r.SetState(state)
	e.Recorder.Event(config, corev1.EventTypeWarning, "FailedCreate", revision.OneLine(cause.Error()))
	return errors.Join(cause, e.updateRevision(ctx, config, r))
}

// provideDeployerAccount leaves alone whatever exists, since teams give this account more rights for their scripts.
func (e *Executor) provideDeployerAccount(ctx context.Context, namespace string) error {
	ours := map[string]string{"app.kubernetes.io/managed-by": "dc-apiserver"}
	accounts, bindings := e.Host.CoreV1().ServiceAccounts(namespace), e.Host.RbacV1().RoleBindings(namespace)

	_, err := accounts.Get(ctx, revision.DeployerAccount, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = accounts.Create(ctx, &corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Name: revision.DeployerAccount, Labels: ours},
		}, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return refused("service account "+revision.DeployerAccount, err)
	}

	_, err = bindings.Get(ctx, DeployerRole, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = bindings.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: DeployerRole, Labels: ours},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: DeployerRole},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: revision.DeployerAccount}},
		}, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return refused("role binding "+DeployerRole, err)
	}
	return nil
}

func (e *Executor) ungatePod(ctx context.Context, pod *corev1.Pod) error {
	return e.patchPodSpec(ctx, "releasing", pod, fmt.Sprintf(`{"schedulingGates":[{"$patch":"delete","name":%q}]}`, podspec.SchedulingGate))
}

func (e *Executor) stopPod(ctx context.Context, action rollout.StopPod) error {
	return apierror.IgnoreNotFound(e.patchPodSpec(ctx, "stopping", action.Pod, fmt.Sprintf(`{"activeDeadlineSeconds":%d}`, action.DeadlineSeconds)))
}

// patchPodSpec fails if another pod has taken the name.
func (e *Executor) patchPodSpec(ctx context.Context, doing string, pod *corev1.Pod, spec string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":%s}`, pod.UID, spec)
	written, err := e.Host.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("%s pod %s: %w", doing, pod.Name, err)
	}
	e.Journal.WroteHelper(written)
	return nil
}

// DeletePod carries out the only action that needs no config.
func (e *Executor) DeletePod(ctx context.Context, action rollout.DeletePod) error {
	options := metav1.NewPreconditionDeleteOptions(string(action.Pod.UID))
	if action.Force {
		options.GracePeriodSeconds = new(int64(0))
	}
	err := e.Host.CoreV1().Pods(action.Pod.Namespace).Delete(ctx, action.Pod.Name, *options)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting pod %s: %w", action.Pod.Name, err)
	}
	return nil
}

func (e *Executor) confirmPodGone(ctx context.Context, namespace string, action rollout.ConfirmPodGone) error {
	pod, err := e.Host.CoreV1().Pods(namespace).Get(ctx, action.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("looking for pod %s: %w", action.Name, err)
	case pod.UID == action.UID:
		return apierrors.NewConflict(corev1.Resource("pods"), action.Name, errors.New("the cache does not show it yet"))
	}
	return nil
}
