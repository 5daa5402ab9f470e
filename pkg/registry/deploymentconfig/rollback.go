package deploymentconfig

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

type rollbackREST struct{ subresource }

var _ rest.NamedCreater = (*rollbackREST)(nil)

func (*rollbackREST) New() runtime.Object { return &apps.DeploymentConfigRollback{} }

func (*rollbackREST) ProducesMIMETypes(string) []string { return nil }

func (*rollbackREST) ProducesObject(string) any { return appsv1.DeploymentConfig{} }

// Create returns the config with parts of an earlier revision. It stores nothing: the client sends the result as an update.
func (r *rollbackREST) Create(ctx context.Context, name string, body runtime.Object, validate rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	request := body.(*apps.DeploymentConfigRollback)
	if err := admit(ctx, name, request.Name, body, validate); err != nil {
		return nil, err
	}
	config, err := r.storage.config(ctx, name)
	if err != nil {
		return nil, err
	}
	earlier, err := r.earlier(ctx, config, cmp.Or(request.Spec.Revision, numberIn(request.Spec.From.Name, name)))
	if err != nil {
		return nil, err
	}
	config = config.DeepCopy()
	takeParts(&config.Spec, &earlier.Spec, request.Spec)
	for key, value := range request.UpdatedAnnotations {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, key, value)
	}
	trigger.Suspend(config)
	if config.Status.LatestVersion++; request.Spec.IncludeTemplate {
		change.Change{Revision: config.Status.LatestVersion, BackTo: earlier.Status.LatestVersion}.NoteOn(config)
	}
	return asInternal(config), nil
}

// numberIn returns the number in a revision's name, or 0 if the name is not this config's. `oc rollback` sends only the name.
func numberIn(revisionName, configName string) int64 {
	if owner, number, ok := revision.ParseName(revisionName); ok && owner == configName {
		return number
	}
	return 0
}

func (r *rollbackREST) earlier(ctx context.Context, config *appsv1.DeploymentConfig, number int64) (*appsv1.DeploymentConfig, error) {
	at, latest := field.NewPath("spec", "revision"), config.Status.LatestVersion
	refuse := func(why string) error {
		return apierrors.NewInvalid(schema.GroupKind{Group: appsv1.GroupName, Kind: "DeploymentConfigRollback"}, config.Name,
			field.ErrorList{field.Invalid(at, number, why)})
	}
	switch {
	case number < 0:
		return nil, refuse("must not be negative")
	case latest < 2:
		return nil, refuse(config.Name + " has no earlier revision")
	case number == latest:
		return nil, refuse("it is already the latest revision")
	}
	wanted := cmp.Or(number, latest-1)
	found, err := r.storage.revision(ctx, config, wanted)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, refuse("the revision " + revision.Name(config.Name, wanted) + " does not exist")
	}
	earlier, err := found.Config()
	if err != nil {
		return nil, refuse(err.Error())
	}
	return earlier, nil
}

func takeParts(spec, from *appsv1.DeploymentConfigSpec, parts apps.DeploymentConfigRollbackSpec) {
	if parts.IncludeTemplate {
		spec.Template = from.Template
		// A selector that does not match the template would make the config invalid.
		if !labels.SelectorFromValidatedSet(spec.Selector).Matches(labels.Set(from.Template.Labels)) {
			spec.Selector = from.Selector
		}
	}
	if parts.IncludeReplicationMeta {
		spec.Replicas, spec.Selector = from.Replicas, from.Selector
	}
	if parts.IncludeTriggers {
		spec.Triggers = from.Triggers
	}
	if parts.IncludeStrategy {
		spec.Strategy = from.Strategy
	}
}
