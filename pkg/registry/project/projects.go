// Package project serves projects, which are views of namespaces, and requests for new ones. It stores nothing.
package project

import (
	"cmp"
	"context"
	"maps"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

var resource = projectv1.Resource("projects")

// projectREST is the resource projects.
type projectREST struct {
	base.View
	rest.TableConvertor
	access     access
	namespaces coreclient.NamespaceInterface
}

var (
	_ rest.Lister          = (*projectREST)(nil)
	_ rest.Watcher         = (*projectREST)(nil)
	_ rest.CreaterUpdater  = (*projectREST)(nil)
	_ rest.Patcher         = (*projectREST)(nil)
	_ rest.GracefulDeleter = (*projectREST)(nil)
)

// Resources maps the group's resources to what serves them.
func Resources(host kubernetes.Interface) map[string]rest.Storage {
	projects := &projectREST{
		base.View{Singular: "project"}, table, access{host.AuthorizationV1().SubjectAccessReviews(), tenantlimit.NewSemaphores[string](concurrentReviews)}, host.CoreV1().Namespaces(),
	}
	requests := &requestREST{base.View{Singular: "projectrequest"}, rest.NewDefaultTableConvertor(projectv1.Resource("projectrequests")), projects.access, host}
	return map[string]rest.Storage{"projects": projects, "projectrequests": requests}
}

func (*projectREST) NamespaceScoped() bool { return false }

func (*projectREST) New() runtime.Object { return &projectv1.Project{} }

func (*projectREST) NewList() runtime.Object { return &projectv1.ProjectList{} }

// read returns the namespace, if the caller has one of the rights.
func (r *projectREST) read(ctx context.Context, name string, rights ...authorizationv1.ResourceAttributes) (*corev1.Namespace, error) {
	if err := r.access.require(ctx, name, rights...); err != nil {
		return nil, err
	}
	namespace, err := r.namespaces.Get(ctx, name, metav1.GetOptions{})
	return namespace, asProjectError(err, name)
}

func (r *projectREST) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	namespace, err := r.read(ctx, name, onNamespace("get", name))
	if err != nil {
		return nil, err
	}
	return projectOf(namespace), nil
}

// Create is for those who may create a namespace. Others send a ProjectRequest.
func (r *projectREST) Create(ctx context.Context, object runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	project := object.(*projectv1.Project)
	if err := cmp.Or(r.access.require(ctx, project.Name, onNamespace("create", "")), validate(ctx, project.DeepCopy())); err != nil {
		return nil, err
	}
	namespace, err := r.namespaces.Create(ctx, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: project.Name, GenerateName: project.GenerateName, Labels: project.Labels, Annotations: project.Annotations},
	}, metav1.CreateOptions{DryRun: options.DryRun})
	if err != nil {
		return nil, asProjectError(err, project.Name)
	}
	return projectOf(namespace), nil
}

// Update lets an admin change the display name and the description. Other labels and annotations set the namespace's
// Pod Security level and choose its policies, so they need the right to update the namespace.
func (r *projectREST) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	validate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	namespace, err := r.read(ctx, name, onNamespace("update", name), asAdmin("update", name))
	if err != nil {
		return nil, false, err
	}
	old := projectOf(namespace)
	object, err := update.UpdatedObject(ctx, old.DeepCopy())
	if err != nil {
		return nil, false, err
	}
	next := object.(*projectv1.Project)
	if !maps.Equal(next.Labels, old.Labels) || !maps.Equal(withoutTexts(next.Annotations), withoutTexts(old.Annotations)) {
		err = r.access.require(ctx, name, onNamespace("update", name))
	}
	if err := cmp.Or(err, validate(ctx, next.DeepCopy(), old)); err != nil {
		return nil, false, err
	}
	namespace.Labels, namespace.Annotations, namespace.ResourceVersion = next.Labels, next.Annotations, cmp.Or(next.ResourceVersion, old.ResourceVersion)
	if namespace, err = r.namespaces.Update(ctx, namespace, metav1.UpdateOptions{DryRun: options.DryRun}); err != nil {
		return nil, false, asProjectError(err, name)
	}
	return projectOf(namespace), false, nil
}

func withoutTexts(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	for _, key := range []string{projectv1.DisplayNameAnnotation, projectv1.DescriptionAnnotation, corev1.LastAppliedConfigAnnotation} {
		delete(annotations, key)
	}
	return annotations
}

// Delete deletes the namespace, with everything in it.
func (r *projectREST) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	namespace, err := r.read(ctx, name, onNamespace("delete", name), asAdmin("delete", name))
	if err != nil {
		return nil, false, err
	}
	project, expected := projectOf(namespace), ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if err := (&storage.Preconditions{UID: expected.UID, ResourceVersion: expected.ResourceVersion}).Check(name, project); err != nil {
		return nil, false, apierrors.NewConflict(resource, name, err)
	}
	if err := validate(ctx, project); err != nil {
		return nil, false, err
	}
	if err := r.namespaces.Delete(ctx, name, metav1.DeleteOptions{DryRun: options.DryRun, Preconditions: metav1.NewUIDPreconditions(string(namespace.UID))}); err != nil {
		return nil, false, asProjectError(err, name)
	}
	return &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{Name: name, Group: resource.Group, Kind: resource.Resource, UID: project.UID}}, false, nil
}
