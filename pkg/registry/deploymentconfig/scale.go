package deploymentconfig

import (
	"context"
	"fmt"
	"maps"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	extensionsv1beta1 "k8s.io/api/extensions/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

type scaleREST struct{ subresource }

var (
	_ rest.Patcher                  = (*scaleREST)(nil)
	_ rest.GroupVersionKindProvider = (*scaleREST)(nil)
	_ rest.GroupVersionAcceptor     = (*scaleREST)(nil)
)

var replicasPath = managedfields.ResourcePathMappings{appsv1.SchemeGroupVersion.String(): fieldpath.MakePathOrDie("spec", "replicas")}

func (*scaleREST) New() runtime.Object { return &autoscalingv1.Scale{} }

func (*scaleREST) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind { return scaleKind }

// AcceptsGroupVersion admits the older Scale, which OpenShift serves and its clients send.
func (*scaleREST) AcceptsGroupVersion(version schema.GroupVersion) bool {
	return version == scaleKind.GroupVersion() || version == extensionsv1beta1.SchemeGroupVersion
}

func (*scaleREST) ConvertToTable(_ context.Context, object, _ runtime.Object) (*metav1.Table, error) {
	scale := object.(*autoscalingv1.Scale)
	return &metav1.Table{
		ListMeta: metav1.ListMeta{ResourceVersion: scale.ResourceVersion},
		ColumnDefinitions: []metav1.TableColumnDefinition{columns[0], columns[2],
			{Name: "Available", Type: "string", Description: "The number of pods of all revisions."}},
		Rows: []metav1.TableRow{{
			Object: runtime.RawExtension{Object: scale},
			Cells:  []any{scale.Name, fmt.Sprint(scale.Spec.Replicas), fmt.Sprint(scale.Status.Replicas)},
		}},
	}, nil
}

func (r *scaleREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	stored, err := r.storage.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	scale, config := scaleOf(stored), asV1(stored)
	if runsItsTemplate(config) {
		return scale, nil
	}
	revisions, err := revision.Fetch(ctx, r.storage.host.Client.CoreV1(), config)
	if err != nil {
		return nil, err
	}
	// An autoscaler multiplies by the pods that it finds, so two revisions at full size would make it run away.
	if bearer := traffic.LoadBearer(revisions); bearer != nil {
		scale.Status = autoscalingv1.ScaleStatus{Replicas: bearer.Status.Replicas, Selector: podSelector(config.Name, labels.Set{revision.PodRevisionLabel: bearer.Name})}
	} else {
		scale.Status.Selector = podSelector(config.Name, sharedSelector(config.Spec.Selector, revisions))
	}
	return scale, nil
}

// runsItsTemplate is true if the status alone shows that all pods are made from the config's present template.
func runsItsTemplate(config *appsv1.DeploymentConfig) bool {
	return config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) && !config.Spec.Paused && config.Status.ObservedGeneration == config.Generation &&
		config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionAvailable
}

// sharedSelector leaves out the labels that some running revision's pods lack, so that an autoscaler finds all pods.
func sharedSelector(selector map[string]string, revisions revision.List) map[string]string {
	shared := maps.Clone(selector)
	for _, r := range revisions {
		if r.Size() > 0 && r.Spec.Template != nil {
			maps.DeleteFunc(shared, func(key, value string) bool {
				label, has := r.Spec.Template.Labels[key]
				return !has || label != value
			})
		}
	}
	return shared
}

func podSelector(configName string, selector map[string]string) string {
	return labels.Merge(selector, labels.Set{revision.PodConfigLabel: configName}).String()
}

func (r *scaleREST) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	validate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	validateScale := func(ctx context.Context, object, old runtime.Object) error {
		return validate(ctx, scaleOf(object), scaleOf(old))
	}
	stored, _, err := r.storage.serverStore.Update(ctx, name, scaleUpdate{update}, rest.ValidateAllObjectFunc, validateScale, false, options)
	if err != nil {
		return nil, false, err
	}
	return scaleOf(stored), false, nil
}

func scaleOf(stored runtime.Object) *autoscalingv1.Scale {
	config := stored.(*apps.DeploymentConfig)
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Name: config.Name, Namespace: config.Namespace, UID: config.UID,
			ResourceVersion: config.ResourceVersion, CreationTimestamp: config.CreationTimestamp,
		},
		Spec: autoscalingv1.ScaleSpec{Replicas: config.Spec.Replicas},
		Status: autoscalingv1.ScaleStatus{
			Replicas: config.Status.Replicas,
			Selector: podSelector(config.Name, config.Spec.Selector),
		},
	}
}

// scaleUpdate turns an update of a Scale into one of its config.
type scaleUpdate struct{ rest.UpdatedObjectInfo }

func (u scaleUpdate) UpdatedObject(ctx context.Context, stored runtime.Object) (runtime.Object, error) {
	config, before := stored.(*apps.DeploymentConfig).DeepCopy(), scaleOf(stored)
	owners := managedfields.NewScaleHandler(config.ManagedFields, appsv1.SchemeGroupVersion, replicasPath)
	var err error
	if before.ManagedFields, err = owners.ToSubresource(); err != nil {
		return nil, err
	}
	updated, err := u.UpdatedObjectInfo.UpdatedObject(ctx, before)
	if err != nil {
		return nil, err
	}
	scale := updated.(*autoscalingv1.Scale)
	if errs := apivalidation.ValidateNonnegativeField(int64(scale.Spec.Replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
		return nil, apierrors.NewInvalid(scaleKind.GroupKind(), config.Name, errs)
	}
	config.Spec.Replicas, config.ResourceVersion = scale.Spec.Replicas, scale.ResourceVersion
	config.ManagedFields, err = owners.ToParent(scale.ManagedFields)
	return config, err
}
