// Package approval has the typed calls of the subresources approve, reject and override. It stands beside the generated clientset,
// whose interfaces can get no new method without breaking the programs that implement them.
package approval

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsscheme "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/scheme"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
)

// Approve lets a config's rollout start, or go past its step. The config is request.Name, and is returned.
func Approve(ctx context.Context, client appsclient.AppsV1Interface, namespace string, request *appsv1.DeploymentApproval, options metav1.CreateOptions) (*appsv1.DeploymentConfig, error) {
	return post(ctx, client, namespace, "approve", request, options)
}

// Reject ends a rollout that still needs an approval, and the config goes back to the revision that serves.
func Reject(ctx context.Context, client appsclient.AppsV1Interface, namespace string, request *appsv1.DeploymentApproval, options metav1.CreateOptions) (*appsv1.DeploymentConfig, error) {
	return post(ctx, client, namespace, "reject", request, options)
}

// Override takes a rollout past all ReleasePolicies. The request needs a reason.
func Override(ctx context.Context, client appsclient.AppsV1Interface, namespace string, request *appsv1.DeploymentApproval, options metav1.CreateOptions) (*appsv1.DeploymentConfig, error) {
	return post(ctx, client, namespace, "override", request, options)
}

func post(ctx context.Context, client appsclient.AppsV1Interface, namespace, subresource string, request *appsv1.DeploymentApproval, options metav1.CreateOptions) (*appsv1.DeploymentConfig, error) {
	config := &appsv1.DeploymentConfig{}
	return config, client.RESTClient().Post().Namespace(namespace).Resource("deploymentconfigs").Name(request.Name).SubResource(subresource).
		VersionedParams(&options, appsscheme.ParameterCodec).Body(request).Do(ctx).Into(config)
}
