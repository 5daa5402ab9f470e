package project

import (
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

// projectOf has a UID of its own, and neither owners nor finalizers. The garbage collector would otherwise take it for the namespace.
func projectOf(namespace *corev1.Namespace) *projectv1.Project {
	return &projectv1.Project{
		ObjectMeta: metav1.ObjectMeta{
			Name: namespace.Name, UID: types.UID(uuid.NewSHA1(uuid.Nil, []byte(namespace.UID)).String()), ResourceVersion: namespace.ResourceVersion,
			CreationTimestamp: namespace.CreationTimestamp, DeletionTimestamp: namespace.DeletionTimestamp, Labels: namespace.Labels, Annotations: namespace.Annotations,
		},
		Spec:   projectv1.ProjectSpec{Finalizers: namespace.Spec.Finalizers},
		Status: projectv1.ProjectStatus{Phase: namespace.Status.Phase, Conditions: namespace.Status.Conditions},
	}
}

// asProjectError renames the kind in the host's answer.
func asProjectError(err error, name string) error {
	switch {
	case apierrors.IsNotFound(err):
		return apierrors.NewNotFound(resource, name)
	case apierrors.IsAlreadyExists(err):
		return apierrors.NewAlreadyExists(resource, name)
	}
	return err
}

var table = base.Table[*projectv1.Project]{Columns: base.Columns("Display Name", "Status"), Cells: func(project *projectv1.Project) []string {
	return []string{project.Annotations[projectv1.DisplayNameAnnotation], string(project.Status.Phase)}
}}
