package project

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/wait"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/kubernetes"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

// AdminRole is the ClusterRole that a requester gets in the new namespace.
const AdminRole = "admin"

// requestREST is the resource projectrequests.
type requestREST struct {
	base.View
	rest.TableConvertor
	access access
	host   kubernetes.Interface
}

var (
	_ rest.Lister  = (*requestREST)(nil)
	_ rest.Creater = (*requestREST)(nil) //nolint:misspell // The library spells it so.
)

func (*requestREST) NamespaceScoped() bool { return false }

func (*requestREST) New() runtime.Object { return &projectv1.ProjectRequest{} }

func (*requestREST) NewList() runtime.Object { return &metav1.Status{} }

// List is how `oc new-project` asks whether it may go on. The host has refused those who may not.
func (*requestREST) List(context.Context, *metainternalversion.ListOptions) (runtime.Object, error) {
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}

// Create ignores the request's labels and annotations, by which a requester could choose the namespace's Pod Security level.
func (r *requestREST) Create(ctx context.Context, object runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	request := object.(*projectv1.ProjectRequest)
	if errs := validateRequest(request); len(errs) > 0 {
		return nil, apierrors.NewInvalid(projectv1.SchemeGroupVersion.WithKind("ProjectRequest").GroupKind(), request.Name, errs)
	}
	if err := validate(ctx, request.DeepCopy()); err != nil {
		return nil, err
	}
	who, _ := genericrequest.UserFrom(ctx)
	namespaces := r.host.CoreV1().Namespaces()
	namespace, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: request.Name, Annotations: map[string]string{
		projectv1.DisplayNameAnnotation: request.DisplayName, projectv1.DescriptionAnnotation: request.Description, projectv1.RequesterAnnotation: who.GetName(),
	}}}, metav1.CreateOptions{DryRun: options.DryRun})
	if err != nil {
		return nil, asProjectError(err, request.Name)
	}
	if len(options.DryRun) > 0 {
		return projectOf(namespace), nil
	}
	// A client that hangs up must not leave a namespace without an admin.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := r.makeAdmin(ctx, who.GetName(), namespace.Name); err != nil {
		return nil, errors.Join(fmt.Errorf("binding the role %s: %w", AdminRole, err), namespaces.Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID))))
	}
	return projectOf(namespace), nil
}

// makeAdmin waits a moment for the host's authorizer to see the binding, since a pipeline's next command needs it.
func (r *requestREST) makeAdmin(ctx context.Context, userName, namespace string) error {
	_, err := r.host.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: AdminRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: AdminRole},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: userName}},
	}, metav1.CreateOptions{})
	if err == nil {
		// The project exists whether or not this ends in time.
		_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
			return r.access.allows(ctx, onNamespace("get", namespace))
		})
	}
	return err
}

const maxTextLength = 4096

func validateRequest(request *projectv1.ProjectRequest) (errs field.ErrorList) {
	name := field.NewPath("metadata", "name")
	for _, reason := range apivalidation.ValidateNamespaceName(request.Name, false) {
		errs = append(errs, field.Invalid(name, request.Name, reason))
	}
	// Add-ons and their exemptions from policies take these names for the cluster's own.
	if request.Name == "openshift" || strings.HasPrefix(request.Name, "openshift-") || strings.HasPrefix(request.Name, "kube-") {
		errs = append(errs, field.Forbidden(name, "openshift, and names that start with openshift- or kube-, are reserved"))
	}
	if len(request.DisplayName) > maxTextLength || strings.ContainsFunc(request.DisplayName, unicode.IsControl) {
		errs = append(errs, field.Invalid(field.NewPath("displayName"), field.OmitValueType{}, fmt.Sprintf("must be one line of at most %d bytes", maxTextLength)))
	}
	if len(request.Description) > maxTextLength {
		errs = append(errs, field.TooLong(field.NewPath("description"), "", maxTextLength))
	}
	return errs
}
