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
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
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
	earlier, number, err := r.earlier(ctx, config, cmp.Or(request.Spec.Revision, numberIn(request.Spec.From.Name, name)))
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
		change.Change{Revision: config.Status.LatestVersion, BackTo: number}.NoteOn(config)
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

// earlier returns the config and the number of the revision to go back to. 0 asks for the newest that is known to be good.
func (r *rollbackREST) earlier(ctx context.Context, config *appsv1.DeploymentConfig, number int64) (*appsv1.DeploymentConfig, int64, error) {
	at, latest := field.NewPath("spec", "revision"), config.Status.LatestVersion
	refuse := func(why string) error {
		return apierrors.NewInvalid(schema.GroupKind{Group: appsv1.GroupName, Kind: "DeploymentConfigRollback"}, config.Name,
			field.ErrorList{field.Invalid(at, number, why)})
	}
	switch {
	case number < 0:
		return nil, 0, refuse("must not be negative")
	case latest < 2:
		return nil, 0, refuse(config.Name + " has no earlier revision")
	case number == latest:
		return nil, 0, refuse("it is already the latest revision")
	}
	revisions, err := revision.Fetch(ctx, r.storage.host.Client.CoreV1(), config)
	if err != nil {
		return nil, 0, err
	}
	found := revisions.Get(number)
	if number == 0 {
		found = history.Of(config, revisions).UndoTarget(revisions, latest)
	}
	switch {
	case found == nil && number == 0:
		return nil, 0, refuse(config.Name + " has no complete revision before its latest; 'kubectl dc history' lists those that --to-revision can name")
	case found == nil:
		return nil, 0, refuse("the revision " + revision.Name(config.Name, number) + " does not exist")
	}
	earlier, err := found.Config()
	if err != nil {
		return nil, 0, refuse(err.Error())
	}
	return earlier, found.Number, nil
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
