package stored

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

// ServedConfigs lists the configs of all namespaces as the server sends them.
func ServedConfigs(ctx context.Context, cluster *restclient.Config) ([]unstructured.Unstructured, error) {
	list, err := dynamic.NewForConfigOrDie(cluster).Resource(appsv1.SchemeGroupVersion.WithResource("deploymentconfigs")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// DeployerEnv lets a local openshift-deploy act as this deployer pod.
func DeployerEnv(pod *corev1.Pod) []string {
	return []string{
		podspec.NamespaceVariable + "=" + pod.Namespace,
		podspec.NameVariable + "=" + revision.HelperOf(pod),
		podspec.PodUIDVariable + "=" + string(pod.UID),
	}
}
