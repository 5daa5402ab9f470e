// Package userclient has the requests that the commands of `kubectl dc` and the dashboard share. They act with the user's own rights.
package userclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsscheme "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/scheme"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// Client reaches the cluster as the user.
type Client struct {
	Kube kubernetes.Interface
	Apps appsclient.AppsV1Interface
}

// Refusal reduces the server's error to the message of its Forbidden cause, which says what to do.
func Refusal(err error) error {
	if cause, found := apierrors.StatusCause(err, metav1.CauseTypeForbidden); found {
		return errors.New(strings.TrimPrefix(cause.Message, "Forbidden: "))
	}
	return err
}

// Decision is a function of package approval.
type Decision func(context.Context, appsclient.AppsV1Interface, string, *appsv1.DeploymentApproval, metav1.CreateOptions) (*appsv1.DeploymentConfig, error)

// Decide approves, rejects or overrides the revision that the request names.
func (c Client) Decide(ctx context.Context, decide Decision, namespace string, request *appsv1.DeploymentApproval, dryRun []string) (*appsv1.DeploymentConfig, error) {
	config, err := decide(ctx, c.Apps, namespace, request, metav1.CreateOptions{DryRun: dryRun})
	return config, Refusal(err)
}

// Subresource is the client's Cancel or Retry.
type Subresource func(appsclient.DeploymentConfigInterface, context.Context, string, *appsv1.DeploymentRequest, metav1.CreateOptions) (*appsv1.DeploymentConfig, error)

// The subresources that act on the latest revision.
var (
	Cancel Subresource = appsclient.DeploymentConfigInterface.Cancel
	Retry  Subresource = appsclient.DeploymentConfigInterface.Retry
)

// OnLatest cancels or retries the latest revision of the config that the request names.
func (c Client) OnLatest(ctx context.Context, call Subresource, namespace string, request *appsv1.DeploymentRequest, dryRun []string) (*appsv1.DeploymentConfig, error) {
	config, err := call(c.Apps.DeploymentConfigs(namespace), ctx, request.Name, request, metav1.CreateOptions{DryRun: dryRun})
	return config, Refusal(err)
}

// SetPaused pauses or resumes. With a resource version, it fails with a conflict if the config has another.
func (c Client) SetPaused(ctx context.Context, config *appsv1.DeploymentConfig, paused bool, resourceVersion string, dryRun []string) (*appsv1.DeploymentConfig, error) {
	patch := fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused)
	if resourceVersion != "" {
		patch = fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"paused":%t}}`, resourceVersion, paused)
	}
	return c.Apps.DeploymentConfigs(config.Namespace).Patch(ctx, config.Name, types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
}

// Undo asks for the template of an earlier revision.
type Undo struct {
	// To is 0 for the newest revision that is known to be good.
	To     int64
	Now    bool
	Reason string
}

// Undo is refused if another rollout has started since the config was read. It also returns the revision that it goes back to.
func (c Client) Undo(ctx context.Context, config *appsv1.DeploymentConfig, asked Undo, dryRun []string) (stored *appsv1.DeploymentConfig, backTo int64, _ error) {
	if config.Spec.Paused && !asked.Now {
		return nil, 0, fmt.Errorf("%s is paused, so an undo would not roll out; end its rollout with 'kubectl dc cancel', resume it first, or add --now", config.Name)
	}
	configs := c.Apps.DeploymentConfigs(config.Namespace)
	err := retry.RetryOnConflict(Conflicts, func() error {
		proposed, err := configs.Rollback(ctx, config.Name, &appsv1.DeploymentConfigRollback{
			Name: config.Name, Spec: appsv1.DeploymentConfigRollbackSpec{Revision: asked.To, IncludeTemplate: true},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if proposed.Status.LatestVersion != config.Status.LatestVersion+1 {
			return errors.New("another rollout has started meanwhile; look at 'kubectl dc history' and try again")
		}
		undo := change.Of(proposed)
		undo.Now, undo.Reason, proposed.Spec.Paused, backTo = asked.Now, asked.Reason, proposed.Spec.Paused && !asked.Now, undo.BackTo
		undo.NoteOn(proposed)
		stored, err = configs.Update(ctx, proposed, metav1.UpdateOptions{DryRun: dryRun})
		return err
	})
	return stored, backTo, err
}

// Conflicts outlasts the burst of status updates that a rollout makes.
var Conflicts = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 1}

// Log opens the log of a config's rollout or of one of its pods.
func (c Client) Log(ctx context.Context, config *appsv1.DeploymentConfig, options *appsv1.DeploymentLogOptions) (io.ReadCloser, error) {
	return c.Apps.RESTClient().Get().Namespace(config.Namespace).Resource("deploymentconfigs").Name(config.Name).
		SubResource("log").VersionedParams(options, appsscheme.ParameterCodec).Stream(ctx)
}
