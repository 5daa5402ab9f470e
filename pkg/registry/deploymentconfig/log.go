package deploymentconfig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// startTimeout is how long a request for a log waits for its rollout to start.
	startTimeout = time.Minute
	// maxLogStreams is the limit per namespace. A stream with a slow client buffers up to 4 MiB, its HTTP/2 window.
	maxLogStreams = 64
)

type logREST struct {
	subresource
	streams *tenantlimit.Semaphores[string]
}

var (
	_ rest.GetterWithOptions = (*logREST)(nil)
	_ rest.StorageMetadata   = (*logREST)(nil)
)

func (*logREST) New() runtime.Object { return &apps.DeploymentLog{} }

func (*logREST) NewGetOptions() (runtime.Object, bool, string) {
	return &apps.DeploymentLogOptions{}, false, ""
}

func (*logREST) ProducesMIMETypes(string) []string { return []string{"text/plain"} }

func (*logREST) ProducesObject(string) any { return "" }

// Get streams the rollout's log if the rollout is running or has failed, and the application's log once it is complete.
func (r *logREST) Get(ctx context.Context, name string, query runtime.Object) (runtime.Object, error) {
	options := query.(*apps.DeploymentLogOptions)
	if errs := validateLogOptions(options); len(errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: appsv1.GroupName, Kind: "DeploymentLogOptions"}, name, errs)
	}
	release, acquired := r.streams.TryAcquire(genericrequest.NamespaceValue(ctx))
	if !acquired {
		// Without Retry-After, so that clients report this at once.
		return nil, apierrors.NewTooManyRequests(fmt.Sprintf("this namespace has %d logs of DeploymentConfigs open, which is the limit; close some", maxLogStreams), 0)
	}
	// The stream outlasts this call, and the context ends with the request.
	context.AfterFunc(ctx, release)
	config, err := r.storage.config(ctx, name)
	if err != nil {
		return nil, err
	}
	number, err := chosenVersion(config, options)
	if err != nil {
		return nil, err
	}
	target, err := r.storage.revision(ctx, config, number)
	if err != nil {
		return nil, err
	}
	if target == nil && number < config.Status.LatestVersion {
		return nil, apierrors.NewNotFound(corev1.Resource("replicationcontrollers"), revision.Name(name, number))
	}
	source := logSource{host: r.storage.host.Client, config: config, number: number, options: options, key: r.storage.host.Key}
	if begun(target) {
		return source.open(ctx, target, target.Phase() != revision.Complete || options.Rollout)
	}
	if options.NoWait {
		return logStream(func(context.Context) (io.ReadCloser, error) { return http.NoBody, nil }), nil
	}

	waiting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err = revision.Watch(waiting, source.host.CoreV1(), config, number, func(latest *revision.Revision) (bool, error) {
		target = latest
		return begun(target), nil
	})
	if err != nil {
		return nil, apierrors.NewTimeoutError(fmt.Sprintf("the rollout of %s has not started; the config's conditions say why", revision.Name(name, number)), 0)
	}
	return source.open(ctx, target, true)
}

func begun(r *revision.Revision) bool {
	return r != nil && r.Phase() != revision.New && r.Phase() != revision.Pending
}

func chosenVersion(config *appsv1.DeploymentConfig, options *apps.DeploymentLogOptions) (int64, error) {
	latest := config.Status.LatestVersion
	number := ptr.Deref(options.Version, latest)
	if options.Previous {
		number--
	}
	switch {
	case latest == 0:
		return 0, apierrors.NewBadRequest(config.Name + " has no log, because it has never been rolled out")
	case number > latest:
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s has no revision %d; its latest is %d", config.Name, number, latest))
	case number < 1:
		return 0, apierrors.NewBadRequest(config.Name + " has no revision before its first")
	}
	return number, nil
}

func validateLogOptions(options *apps.DeploymentLogOptions) field.ErrorList {
	var errs field.ErrorList
	atLeast := func(name string, value *int64, least int64) {
		if value != nil && *value < least {
			errs = append(errs, field.Invalid(field.NewPath(name), *value, fmt.Sprintf("must be at least %d", least)))
		}
	}
	atLeast("version", options.Version, 1)
	atLeast("sinceSeconds", options.SinceSeconds, 1)
	atLeast("limitBytes", options.LimitBytes, 1)
	atLeast("tailLines", options.TailLines, 0)
	if options.SinceSeconds != nil && options.SinceTime != nil {
		errs = append(errs, field.Forbidden(field.NewPath("sinceTime"), "give either this or sinceSeconds"))
	}
	return errs
}

// logStream is a response that streams text instead of an object.
type logStream func(context.Context) (io.ReadCloser, error)

var _ rest.ResourceStreamer = logStream(nil)

func (logStream) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (s logStream) DeepCopyObject() runtime.Object { return s }

func (s logStream) InputStream(ctx context.Context, _, _ string) (stream io.ReadCloser, flush bool, mimeType string, err error) {
	stream, err = s(ctx)
	return stream, true, "text/plain", err
}
