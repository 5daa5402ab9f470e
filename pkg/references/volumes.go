package references

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func volumesOf(template *corev1.PodTemplateSpec) []corev1.Volume {
	return ptr.Deref(template, corev1.PodTemplateSpec{}).Spec.Volumes
}

// Claims lists the PersistentVolumeClaims that the template's volumes name.
func Claims(template *corev1.PodTemplateSpec) (names []string) {
	for _, volume := range volumesOf(template) {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// DriverSecrets lists the Secrets with which the kubelet mounts the template's volumes. The pods never see their data.
func DriverSecrets(template *corev1.PodTemplateSpec) (secrets []Object) {
	for _, volume := range volumesOf(template) {
		var ref *corev1.LocalObjectReference
		switch {
		case volume.CSI != nil:
			ref = volume.CSI.NodePublishSecretRef
		case volume.ISCSI != nil:
			ref = volume.ISCSI.SecretRef
		case volume.FlexVolume != nil:
			ref = volume.FlexVolume.SecretRef
		case volume.AzureFile != nil:
			ref = &corev1.LocalObjectReference{Name: volume.AzureFile.SecretName}
		}
		if ref != nil {
			secrets = append(secrets, Object{Secret, ref.Name})
		}
	}
	return secrets
}

// DriverMayCreate reports whether the Secrets Store CSI driver may create the object when a pod mounts its volumes.
// Only that driver's custom resource says which Secrets it creates, so any Secret may be one.
func DriverMayCreate(template *corev1.PodTemplateSpec, object Object) bool {
	return object.Kind == Secret && !slices.Contains(DriverSecrets(template), object) && slices.ContainsFunc(volumesOf(template), func(volume corev1.Volume) bool {
		return volume.CSI != nil && strings.HasPrefix(volume.CSI.Driver, "secrets-store")
	})
}

// NeededAfterInit reports whether the first init container starts without the object, and so could create it.
func NeededAfterInit(template *corev1.PodTemplateSpec, object Object) bool {
	return !slices.ContainsFunc(Of(template), func(ref Reference) bool { return ref.Object() == object && !ref.AfterInit })
}
