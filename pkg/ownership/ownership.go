// Package ownership ties a config's dependents, its revisions and its copies of configuration, to the config.
//
// Once the server is uninstalled, the host answers 404 for every config, and the garbage collector takes that for a
// deletion. So a dependent is protected by a second owner reference, to its Namespace. The collector then only removes
// the reference to the config, and an annotation still says whose dependent it is.
// The request that really deletes a config lifts the protection first, so all cascade modes work as they do elsewhere.
package ownership

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

const (
	configUIDAnnotation = extension.Prefix + "config-uid"
	// unprotectedAnnotation is when a request to delete the config lifted the protection.
	unprotectedAnnotation = extension.Prefix + "unprotected-at"

	// deletionTime is longer than any request. If the config still exists after it, the deletion has failed.
	deletionTime = 2 * time.Minute
)

func isNamespace(owner metav1.OwnerReference) bool {
	return owner.APIVersion == "v1" && owner.Kind == "Namespace"
}

func recordedUID(dependent metav1.Object) types.UID {
	return types.UID(dependent.GetAnnotations()[configUIDAnnotation])
}

// Protected reports whether the garbage collector keeps the object even if it cannot find its config.
func Protected(dependent metav1.Object) bool {
	return recordedUID(dependent) != "" && slices.ContainsFunc(dependent.GetOwnerReferences(), isNamespace)
}

// ConfigUID names the config that an object belongs to. It is empty for an orphan, and for what another kind controls.
func ConfigUID(dependent metav1.Object) types.UID {
	switch controller := metav1.GetControllerOfNoCopy(dependent); {
	case controller != nil && controller.Kind == appsv1.ConfigKind.Kind:
		return controller.UID
	case controller == nil && Protected(dependent):
		return recordedUID(dependent)
	}
	return ""
}

// BelongsTo is metav1.IsControlledBy, and also true after the garbage collector has removed that reference by mistake.
func BelongsTo(dependent metav1.Object, config *appsv1.DeploymentConfig) bool {
	return metav1.IsControlledBy(dependent, config) || config.UID != "" && ConfigUID(dependent) == config.UID
}

// Orphaned reports whether the object belongs to nobody.
func Orphaned(dependent metav1.Object) bool {
	return metav1.GetControllerOfNoCopy(dependent) == nil && !Protected(dependent)
}

// LeftBehind reports whether the object is protected for a config other than this one, which is nil if none has the name.
// That happens to a dependent that was made while its config was being deleted.
func LeftBehind(dependent metav1.Object, config *appsv1.DeploymentConfig) bool {
	return Protected(dependent) && ConfigUID(dependent) != "" && (config == nil || !BelongsTo(dependent, config))
}

// ProtectionDue reports whether a dependent needs Protect now. While its config may be being deleted, it returns how long to wait.
func ProtectionDue(dependent metav1.Object, config *appsv1.DeploymentConfig, now time.Time) (due bool, after time.Duration) {
	if Protected(dependent) && metav1.IsControlledBy(dependent, config) && recordedUID(dependent) == config.UID {
		return false, 0
	}
	since, err := time.Parse(time.RFC3339, dependent.GetAnnotations()[unprotectedAnnotation])
	if left := since.Add(deletionTime).Sub(now); err == nil && left > 0 && recordedUID(dependent) == config.UID {
		return false, left
	}
	return true, 0
}

// Protect makes the config the object's controller, and its Namespace a second owner.
// Like Unprotect and Disown, it replaces the object's list and map instead of changing them.
func Protect(dependent metav1.Object, config *appsv1.DeploymentConfig, namespaceUID types.UID) {
	Disown(dependent)
	dependent.SetOwnerReferences(append(dependent.GetOwnerReferences(),
		*metav1.NewControllerRef(config, appsv1.ConfigKind),
		metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: config.Namespace, UID: namespaceUID, Controller: new(false)},
	))
	dependent.SetAnnotations(labels.Merge(dependent.GetAnnotations(), labels.Set{configUIDAnnotation: string(config.UID)}))
}

// Unprotect removes the Namespace from a dependent's owners, because its config is about to be deleted.
// It records the time, so that a controller that has not seen the deletion yet does not protect the dependent again.
func Unprotect(dependent metav1.Object, config *appsv1.DeploymentConfig, now time.Time) {
	Disown(dependent)
	dependent.SetOwnerReferences(append(dependent.GetOwnerReferences(), *metav1.NewControllerRef(config, appsv1.ConfigKind)))
	dependent.SetAnnotations(labels.Merge(dependent.GetAnnotations(), labels.Set{
		configUIDAnnotation: string(config.UID), unprotectedAnnotation: now.UTC().Format(time.RFC3339),
	}))
}

// NeedsUnprotect is true for each dependent of the config that was not unprotected recently. That includes one that was never
// protected, so that a concurrent Protect fails with a conflict.
func NeedsUnprotect(dependent metav1.Object, config *appsv1.DeploymentConfig, now time.Time) bool {
	_, left := ProtectionDue(dependent, config, now)
	return BelongsTo(dependent, config) && dependent.GetDeletionTimestamp() == nil && left < deletionTime/2
}

// Disown makes a dependent an orphan. Owners that others have added stay.
func Disown(dependent metav1.Object) {
	dependent.SetOwnerReferences(slices.DeleteFunc(slices.Clone(dependent.GetOwnerReferences()), func(owner metav1.OwnerReference) bool {
		return isNamespace(owner) || owner.Kind == appsv1.ConfigKind.Kind && owner.Controller != nil && *owner.Controller
	}))
	annotations := maps.Clone(dependent.GetAnnotations())
	delete(annotations, configUIDAnnotation)
	delete(annotations, unprotectedAnnotation)
	dependent.SetAnnotations(annotations)
}
