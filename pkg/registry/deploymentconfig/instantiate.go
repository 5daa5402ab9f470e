package deploymentconfig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

type instantiateREST struct{ action }

var _ rest.NamedCreater = (*instantiateREST)(nil)

// registryTimeout is how long to wait for a registry before falling back to an automatic trigger's last image.
const registryTimeout = 3 * time.Second

var errNothingNew = errors.New("no trigger has anything new")

// Create starts a rollout if the request forces one or a trigger is due.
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
	setImages := func(config *appsv1.DeploymentConfig) {
		for _, params := range config.Spec.ImageTriggers() {
			if found, resolved := images[params.From]; resolved {
				if found.By != "" && found.Image != params.LastTriggeredImage && len(r.storage.host.Policies(config.Namespace)) > 0 {
					history.NoteTagger(config, found.By)
				}
				trigger.SetImage(config, params, found.Image)
			}
		}
	}
	// Admission has seen only the request, and not the images that it brings.
	if len(images) > 0 {
		if err := r.storage.Rehearse(ctx, types.NamespacedName{Namespace: genericrequest.NamespaceValue(ctx), Name: name}, setImages); err != nil {
			return nil, err
		}
	}
	config, err := r.storage.edit(ctx, name, &metav1.UpdateOptions{DryRun: options.DryRun}, func(config *appsv1.DeploymentConfig) error {
		setImages(config)
		return r.start(ctx, config, request)
	})
	if errors.Is(err, errNothingNew) {
		return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusNoContent, Message: err.Error()}, nil
	}
	if err != nil {
		return nil, err
	}
	for _, text := range r.storage.host.policyWarnings(ctx, config, &appsv1.DeploymentConfig{}) {
		warning.AddWarning(ctx, "", text)
	}
	return asInternal(config), nil
}

// resolve looks up the triggers' images. It runs before the write, so that a retried write does not ask the registries again.
func (r *instantiateREST) resolve(ctx context.Context, request *appsv1.DeploymentRequest) (map[corev1.ObjectReference]image.Answer, error) {
	if !request.Latest || slices.Contains(request.ExcludeTriggers, appsv1.DeploymentTriggerOnImageChange) {
		return nil, nil
	}
	config, err := r.storage.config(ctx, request.Name)
	if err != nil || config.Spec.Paused {
		return nil, err
	}
	asked := slices.DeleteFunc(config.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool {
		return !params.Automatic && !request.Force
	})
	type answer struct {
		image image.Answer
		err   error
	}
	answers := make([]chan answer, len(asked))
	for i, params := range asked {
		answers[i] = make(chan answer, 1)
		go func() {
			var got answer
			if err := panics.Catch(ctx, func() { got.image, got.err = r.storage.images.Resolve(ctx, config, params.From) }); err != nil {
				got.err = err
			}
			answers[i] <- got
		}()
	}
	hurry, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()

	images := map[corev1.ObjectReference]image.Answer{}
	for i, params := range asked {
		hasFallback, waiting := params.Automatic && params.LastTriggeredImage != "", ctx
		if hasFallback && len(answers[i]) == 0 {
			waiting = hurry
		}
		got := answer{err: fmt.Errorf("%s: the registry did not answer in time", params.From.Name)}
		select {
		case got = <-answers[i]:
		case <-waiting.Done():
		}
		switch err := got.err; {
		case err == nil:
			images[params.From] = got.image
		case hasFallback:
			// Do not hold up the rollout for a registry that is down. The automatic trigger picks up a newer image later.
			warning.AddWarning(ctx, "", fmt.Sprintf("rolling out %s, the last image known, because of %v", params.LastTriggeredImage, err))
		default:
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%s cannot roll out, because an image trigger is unresolved: %v", config.Name, err))
		}
	}
	return images, nil
}

func (r *instantiateREST) start(ctx context.Context, config *appsv1.DeploymentConfig, request *appsv1.DeploymentRequest) error {
	if config.Spec.Paused {
		return stateError(config.Name, field.NewPath("spec", "paused"), "a paused config starts no rollout; resume it first")
	}
	if err := trigger.Unresolved(config); err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("%s cannot roll out: %v", config.Name, err))
	}
	details := revision.Because(appsv1.DeploymentTriggerManual, revision.ReasonManualChange)
	if !request.Force && restore.Waiting(config) {
		return errNothingNew
	}
	if !request.Force {
		latest, err := r.storage.revision(ctx, config, config.Status.LatestVersion)
		if err != nil {
			return err
		}
		// If the latest revision has not been created yet, it will have the current template anyway.
		if details = trigger.Due(config, latest, request.ExcludeTriggers...); details == nil || latest == nil && config.Status.LatestVersion > 0 {
			return errNothingNew
		}
	}
	restore.End(config)
	config.Status.LatestVersion++
	config.Status.Details = details
	change.Change{Revision: config.Status.LatestVersion, By: userName(ctx)}.NoteOn(config)
	return nil
}
