package deploymentconfig

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	extensionsv1beta1 "k8s.io/api/extensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/install"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

var (
	// Scheme knows every type that the resource and its subresources read or write.
	Scheme = newScheme()
	// Codecs encodes and decodes them.
	Codecs = serializer.NewCodecFactory(Scheme)
	// PublishedScheme is for the OpenAPI document, so it leaves out the internal types and the older Scale.
	PublishedScheme = newPublishedScheme()

	configResource = appsv1.Resource("deploymentconfigs")
	scaleKind      = autoscalingv1.SchemeGroupVersion.WithKind("Scale")
)

func newPublishedScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(appsv1.AddToScheme(scheme))
	addHostTypes(scheme)
	return scheme
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	install.Install(scheme)
	addHostTypes(scheme)
	// Scale has one version, which therefore serves as its internal form too.
	scheme.AddKnownTypes(schema.GroupVersion{Group: scaleKind.Group, Version: runtime.APIVersionInternal}, &autoscalingv1.Scale{})
	scheme.AddKnownTypes(extensionsv1beta1.SchemeGroupVersion, &extensionsv1beta1.Scale{})
	utilruntime.Must(scheme.AddConversionFunc(&extensionsv1beta1.Scale{}, &autoscalingv1.Scale{}, func(from, to any, _ conversion.Scope) error {
		old := from.(*extensionsv1beta1.Scale)
		*to.(*autoscalingv1.Scale) = autoscalingv1.Scale{ObjectMeta: old.ObjectMeta, Spec: autoscalingv1.ScaleSpec{Replicas: old.Spec.Replicas}}
		return nil
	}))
	return scheme
}

func addHostTypes(scheme *runtime.Scheme) {
	core := schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, core)
	scheme.AddUnversionedTypes(core, &metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	scheme.AddKnownTypes(scaleKind.GroupVersion(), &autoscalingv1.Scale{})
}

// asV1 converts a stored config to v1, which validation and the controllers use. The result shares memory with the argument.
func asV1(object runtime.Object) *appsv1.DeploymentConfig {
	config := &appsv1.DeploymentConfig{}
	utilruntime.Must(appsv1.Convert_apps_DeploymentConfig_To_v1_DeploymentConfig(object.(*apps.DeploymentConfig), config, nil))
	return config
}

// asInternal undoes asV1.
func asInternal(config *appsv1.DeploymentConfig) *apps.DeploymentConfig {
	internal := &apps.DeploymentConfig{}
	utilruntime.Must(appsv1.Convert_v1_DeploymentConfig_To_apps_DeploymentConfig(config, internal, nil))
	return internal
}

// edit changes a stored config in place, through its v1 form.
func edit(object runtime.Object, change func(*appsv1.DeploymentConfig)) {
	config := asV1(object)
	change(config)
	*object.(*apps.DeploymentConfig) = *asInternal(config)
}
