package imagestream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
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
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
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
func (c *workloadTriggers) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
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
	// The patch fails if the workload has changed since it was read, as when its trigger was paused.
	patch, owned := []replacement{{"replace", "/metadata/resourceVersion", workload.GetResourceVersion()}}, sets.New[string]()
	for _, trigger := range triggers {
		container, index := trigger.ContainerIn(pod)
		if container == nil || owned.Has(container.Name) {
			warn("The trigger on %s names a container that the template lacks, or that an earlier trigger has", trigger.From)
			continue
		}
		owned.Insert(container.Name)
		switch answer, exists, err := c.streams.Follow(ctx, image.ReaderOf(key.Namespace, pod), trigger.From, container.Image); {
		case err != nil:
			return 0, err
		case answer.Failure != nil:
			// Stop at the first denial, so that each recheck costs few SubjectAccessReviews.
			if warn("%s: %v", trigger.From, answer.Failure); answer.Failure.Reason == image.Unauthorized {
				return AccessRecheck, nil
			}
		case !exists:
			warn("The image stream %s does not exist", trigger.From.Stream)
		case answer.Restored && wasResolved(container.Image, answer.Image):
			// Keep the image: a restored tag must not start a rollout. It may only replace a placeholder.
		case answer.Image != container.Image:
			patch = append(patch, replacement{"replace", fmt.Sprintf("/%s/%s/%d/image", strings.Join(path, "/"), trigger.List, index), answer.Image})
		}
	}
	if len(patch) == 1 {
		return 0, nil
	}
	encoded, err := json.Marshal(patch)
	if err == nil {
		_, err = c.client.Namespace(key.Namespace).Patch(ctx, key.Name, types.JSONPatchType, encoded, metav1.PatchOptions{})
	}
	if apierror.IsRefusal(err) {
		warn("The new images were refused: %v", err)
	}
	return 0, err
}

// wasResolved reports whether a trigger has written the current image, as opposed to a placeholder. Such an image has a digest,
// or is in the tag's repository if the tag has reference: true.
func wasResolved(current, tagged string) bool {
	repository := tagged[:max(strings.LastIndexByte(tagged, ':'), 0)]
	return strings.Contains(current, "@") || !strings.Contains(tagged, "@") && strings.HasPrefix(current, repository+":")
}

// replacement is an operation of a JSON patch. A strategic merge patch would put the containers in its own order.
type replacement struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value"`
}
