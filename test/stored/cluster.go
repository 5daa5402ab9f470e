package stored

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// LeaseName names the controllers' Lease. Its annotations say which store served last.
const LeaseName = "dc-apiserver"

// The resources that are recorded without Go types.
var (
	Configs     = schema.GroupVersionResource{Group: "apps.openshift.io", Version: "v1", Resource: "deploymentconfigs"}
	Streams     = schema.GroupVersionResource{Group: "image.openshift.io", Version: "v1", Resource: "imagestreams"}
	Templates   = schema.GroupVersionResource{Group: "template.openshift.io", Version: "v1", Resource: "templates"}
	Records     = schema.GroupVersionResource{Group: "storage.dc-apiserver.io", Version: "v1", Resource: "records"}
	Definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

// List returns a resource's objects in the recorded namespace, as the server sends them.
func List(ctx context.Context, cluster *restclient.Config, resource schema.GroupVersionResource) ([]unstructured.Unstructured, error) {
	list, err := dynamic.NewForConfigOrDie(cluster).Resource(resource).Namespace(Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// UserService is the Service in front of a config, as its user wrote it.
func UserService(config string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: config},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": config}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

// DeployerEnv lets a local openshift-deploy act as this deployer pod.
func DeployerEnv(pod *corev1.Pod) []string {
	return []string{
		podspec.NamespaceVariable + "=" + pod.Namespace,
		podspec.NameVariable + "=" + revision.HelperOf(pod),
		podspec.PodUIDVariable + "=" + string(pod.UID),
	}
}
