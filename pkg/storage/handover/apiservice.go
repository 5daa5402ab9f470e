package handover

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// APIServiceName is the APIService that registers apps.openshift.io with the host.
const APIServiceName = "v1." + appsv1.GroupName

// APIServices is the host's resource of that name.
var APIServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// UID identifies the installation by its APIService's UID. It waits, because Helm may create the APIService after the first pod.
func (i Installation) UID(ctx context.Context) (uid types.UID, err error) {
	var missing error
	err = wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		var service *unstructured.Unstructured
		if service, missing = i.Dynamic.Resource(APIServices).Get(ctx, APIServiceName, metav1.GetOptions{}); missing == nil {
			uid = service.GetUID()
		}
		return missing == nil, nil
	})
	if err != nil {
		return "", fmt.Errorf("reading the APIService %s: %w", APIServiceName, cmp.Or(missing, err))
	}
	return uid, nil
}

// LeaveWithNamespace waits until the server's namespace is being deleted, and then deletes the other APIServices and the main one.
// An APIService without a server would block the deletion of every namespace, this one included.
func (i Installation) LeaveWithNamespace(ctx context.Context, others []string) {
	own := cache.NewListWatchFromClient(i.Host.CoreV1().RESTClient(), "namespaces", metav1.NamespaceAll, fields.OneTermEqualSelector(metav1.ObjectNameField, i.Namespace))
	_, err := watchtools.UntilWithSync(ctx, own, &corev1.Namespace{}, nil, func(event watch.Event) (bool, error) {
		return event.Object.(*corev1.Namespace).DeletionTimestamp != nil, nil
	})
	if err != nil {
		return // The server is stopping.
	}
	klog.FromContext(ctx).Info("Deleting the APIService, because the server's namespace is being deleted")
	for _, name := range append(others, APIServiceName) {
		_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) { // It fails only when the server stops.
			err := i.deleteAPIService(ctx, name)
			if err != nil && !apierrors.IsNotFound(err) {
				klog.FromContext(ctx).Error(err, "Cannot delete the APIService")
				return false, nil
			}
			return true, nil
		})
	}
}

// deleteAPIService skips an APIService that already points to a server in another namespace.
func (i Installation) deleteAPIService(ctx context.Context, name string) error {
	services := i.Dynamic.Resource(APIServices)
	service, err := services.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if namespace, _, _ := unstructured.NestedString(service.Object, "spec", "service", "namespace"); namespace != i.Namespace {
		return nil
	}
	return services.Delete(ctx, service.GetName(), metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(service.GetUID()))})
}
