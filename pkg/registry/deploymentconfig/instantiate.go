package deploymentconfig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

type instantiateREST struct{ action }

var _ rest.NamedCreater = (*instantiateREST)(nil)

var errNothingNew = errors.New("no trigger has anything new")

// Create starts a rollout: always with force, and else only if a trigger is due.
func (r *instantiateREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	request := &appsv1.DeploymentRequest{}
	if err := Scheme.Convert(body, request, nil); err != nil {
		return nil, err
	}
	if err := admit(ctx, name, request.Name, body, validate); err != nil {
		return nil, err
	}
	images, err := r.resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	config, err := r.storage.edit(ctx, name, &metav1.UpdateOptions{DryRun: options.DryRun}, func(config *appsv1.DeploymentConfig) error {
		for _, params := range config.Spec.ImageTriggers() {
			if found, resolved := images[params.From]; resolved {
				trigger.SetImage(&config.Spec, params, found)
			}
		}
		return r.start(ctx, config, request)
	})
	if errors.Is(err, errNothingNew) {
		return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusNoContent, Message: err.Error()}, nil
	}
	if err != nil {
		return nil, err
	}
	return asInternal(config), nil
}

// resolve asks the registries before the write, which may be tried more than once.
func (r *instantiateREST) resolve(ctx context.Context, request *appsv1.DeploymentRequest) (map[corev1.ObjectReference]string, error) {
	if !request.Latest || slices.Contains(request.ExcludeTriggers, appsv1.DeploymentTriggerOnImageChange) {
		return nil, nil
	}
	config, err := r.storage.config(ctx, request.Name)
	if err != nil || config.Spec.Paused {
		return nil, err
	}
	images := map[corev1.ObjectReference]string{}
	for _, params := range config.Spec.ImageTriggers() {
		if !params.Automatic && !request.Force {
			continue
		}
		switch found, err := r.storage.images.Resolve(ctx, config, params.From); {
		case err == nil:
			images[params.From] = found
		case params.Automatic && params.LastTriggeredImage != "":
			// A registry's outage is no reason to hold a rollout back, and the trigger catches up by itself.
			warning.AddWarning(ctx, "", fmt.Sprintf("rolling out %s, the last image known, because of %v", params.LastTriggeredImage, err))
		default:
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot roll out, because an image trigger is unresolved: %v", config.Name, err))
		}
	}
	return images, nil
}

func (r *instantiateREST) start(ctx context.Context, config *appsv1.DeploymentConfig, request *appsv1.DeploymentRequest) error {
	if config.Spec.Paused {
		return unfit(config.Name, field.NewPath("spec", "paused"), "a paused config starts no rollout; resume it first")
	}
	if err := trigger.Unresolved(config); err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("%s cannot roll out: %v", config.Name, err))
	}
	details := revision.Because(appsv1.DeploymentTriggerManual, revision.ReasonManualChange)
	if !request.Force {
		latest, err := r.storage.revision(ctx, config, config.Status.LatestVersion)
		if err != nil {
			return err
		}
		// A revision that is yet to be made will be made from the config as it is.
		if details = trigger.Due(config, latest, request.ExcludeTriggers...); details == nil || latest == nil && config.Status.LatestVersion > 0 {
			return errNothingNew
		}
	}
	config.Status.LatestVersion++
	config.Status.Details = details
	return nil
}
