package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	kubeappsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/internal/apierror"
	"github.com/dc-apiserver/dc-apiserver/internal/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

var workloadResources = []schema.GroupVersionResource{
	kubeappsv1.SchemeGroupVersion.WithResource("deployments"), kubeappsv1.SchemeGroupVersion.WithResource("statefulsets"),
	kubeappsv1.SchemeGroupVersion.WithResource("daemonsets"), batchv1.SchemeGroupVersion.WithResource("cronjobs"),
}

// workloadTriggers carries out stream.TriggersAnnotation for one kind of workload.
type workloadTriggers struct {
	client    dynamic.NamespaceableResourceInterface
	streams   image.Streams
	recorder  record.EventRecorder
	followers Followers
}

var _ controller.Syncer = (*workloadTriggers)(nil)

// Sync writes all images in one update, so that tags that moved together make one rollout.
func (c *workloadTriggers) Sync(ctx context.Context, key types.NamespacedName) (after time.Duration, _ error) {
	workload, err := c.client.Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		c.followers.Set(key, nil)
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	warn := func(format string, args ...any) {
		c.recorder.Event(workload, corev1.EventTypeWarning, "ImageTriggerFailed", revision.OneLine(fmt.Sprintf(format, args...)))
	}
	triggers, err := stream.ParseTriggers(key.Namespace, workload.GetAnnotations()[stream.TriggersAnnotation])
	if err != nil {
		warn("The annotation %s: %v", stream.TriggersAnnotation, err)
	}
	var followed []types.NamespacedName
	for _, trigger := range triggers {
		followed = append(followed, trigger.From.Stream)
	}
	c.followers.Set(key, followed)

	path, pod := []string{"spec", "template", "spec"}, &corev1.PodSpec{}
	if workload.GetKind() == "CronJob" {
		path = append([]string{"spec", "jobTemplate"}, path...)
	}
	podFields, _, err := unstructured.NestedMap(workload.Object, path...)
	if err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(podFields, pod)); err != nil {
		return 0, err
	}
	changes := map[string][]any{}
	for _, trigger := range triggers {
		container := trigger.ContainerIn(pod)
		if container == nil {
			warn("The trigger on %s names a container that the template lacks", trigger.From)
			continue
		}
		switch answer, exists, err := c.streams.Follow(ctx, image.ReaderOf(key.Namespace, pod), trigger.From, container.Image); {
		case err != nil:
			return 0, err
		case !exists:
			warn("The image stream %s does not exist", trigger.From.Stream)
		case answer.Failure != nil:
			if warn("%s: %v", trigger.From, answer.Failure); answer.Failure.Reason == image.Unauthorized {
				after = AccessRecheck
			}
		case answer.Image != container.Image:
			changes[trigger.List] = append(changes[trigger.List], map[string]any{"name": container.Name, "image": answer.Image})
		}
	}
	if err = c.setImages(ctx, workload, path, changes); apierror.IsRefusal(err) {
		warn("The new images were refused: %v", err)
	}
	return after, err
}

// setImages fails if the workload has changed since it was read, as when its trigger was paused.
func (c *workloadTriggers) setImages(ctx context.Context, workload *unstructured.Unstructured, podPath []string, changes map[string][]any) error {
	if len(changes) == 0 {
		return nil
	}
	patch := &unstructured.Unstructured{}
	patch.SetResourceVersion(workload.GetResourceVersion())
	for list, containers := range changes {
		if err := unstructured.SetNestedSlice(patch.Object, containers, append(podPath, list)...); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(patch.Object)
	if err == nil {
		_, err = c.client.Namespace(workload.GetNamespace()).Patch(ctx, workload.GetName(), types.StrategicMergePatchType, encoded, metav1.PatchOptions{})
	}
	return err
}
