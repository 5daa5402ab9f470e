package deploymentconfig

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/util/retry"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// subresource is embedded by every subresource of a config.
type subresource struct{ storage *Storage }

// Destroy does nothing: the main resource owns the shared store.
func (subresource) Destroy() {}

// action is a subresource that takes a DeploymentRequest and answers with the config.
type action struct{ subresource }

func (action) New() runtime.Object { return &apps.DeploymentRequest{} }

func (action) ProducesMIMETypes(string) []string { return nil }

func (action) ProducesObject(string) any { return appsv1.DeploymentConfig{} }

// admit checks the name in a posted body against the URL, and runs validating admission on the body.
func admit(ctx context.Context, name, nameInBody string, body runtime.Object, validate rest.ValidateObjectFunc) error {
	if nameInBody != name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name in the body (%q) must be the name in the URL (%q)", nameInBody, name))
	}
	return validate(ctx, body.DeepCopyObject())
}

// stateError is the 422 for a well-formed request that the config's current state does not allow.
func stateError(name string, at *field.Path, format string, args ...any) error {
	return apierrors.NewInvalid(appsv1.ConfigKind.GroupKind(), name, field.ErrorList{field.Forbidden(at, fmt.Sprintf(format, args...))})
}

// checkRevision refuses a request that names another revision than the one that it would act on.
func checkRevision(request *apps.DeploymentRequest, latest *revision.Revision) error {
	if request.Revision == 0 || latest == nil || request.Revision == latest.Number {
		return nil
	}
	return stateError(request.Name, field.NewPath("revision"), "revision %d is not the latest, which is %d", request.Revision, latest.Number)
}

var latestVersionPath = field.NewPath("status", "latestVersion")

// revisionRetries retries conflicts for longer than the burst of writes that a rollout makes to a revision.
var revisionRetries = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// editRevision applies change to one of the config's revisions and stores it. If there is none, change gets nil and must fail.
func (s *Storage) editRevision(ctx context.Context, config *appsv1.DeploymentConfig, number int64, options *metav1.CreateOptions, change func(*revision.Revision) error) error {
	return retry.RetryOnConflict(revisionRetries, func() error {
		r, err := s.revision(ctx, config, number)
		if err == nil {
			err = change(r)
		}
		if err == nil {
			_, err = s.host.Client.CoreV1().ReplicationControllers(config.Namespace).Update(ctx, r.ReplicationController, metav1.UpdateOptions{DryRun: options.DryRun})
		}
		return err
	})
}

// editHistory applies change to the config's history and stores it.
func (s *Storage) editHistory(ctx context.Context, name string, options *metav1.CreateOptions,
	change func(history.History, *appsv1.DeploymentConfig, revision.List) error,
) (*appsv1.DeploymentConfig, error) {
	return s.edit(ctx, name, &metav1.UpdateOptions{DryRun: options.DryRun}, func(config *appsv1.DeploymentConfig) error {
		revisions, err := revision.Fetch(ctx, s.host.Client.CoreV1(), config)
		if err != nil {
			return err
		}
		h := history.Of(config, revisions)
		err = change(h, config, revisions)
		h.Store(config)
		return err
	})
}

// latestOf returns the config's latest revision, or nil. While that cannot be created, it returns the one whose rollout goes on.
func latestOf(config *appsv1.DeploymentConfig, revisions revision.List) *revision.Revision {
	latest := revisions.Get(config.Status.LatestVersion)
	if latest == nil && config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionCreateError {
		return revisions.NewestWhere(func(r *revision.Revision) bool { return r.Phase().Active() })
	}
	return latest
}
