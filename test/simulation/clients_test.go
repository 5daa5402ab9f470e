package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// These are the few calls that the controllers make. Any other meets a nil interface and panics.

type hostClient struct {
	kubernetes.Interface
	process *process
}

func (c hostClient) CoreV1() corev1client.CoreV1Interface { return coreClient{process: c.process} }

func (hostClient) RbacV1() rbacv1client.RbacV1Interface { return rbacClient{} }

type coreClient struct {
	corev1client.CoreV1Interface
	process *process
}

func (c coreClient) ReplicationControllers(string) corev1client.ReplicationControllerInterface {
	return controllerClient{process: c.process}
}

func (c coreClient) Pods(string) corev1client.PodInterface { return podClient{process: c.process} }

func (coreClient) ServiceAccounts(string) corev1client.ServiceAccountInterface {
	return accountClient{}
}

type accountClient struct {
	corev1client.ServiceAccountInterface
}

func (accountClient) Get(context.Context, string, metav1.GetOptions) (*corev1.ServiceAccount, error) {
	return &corev1.ServiceAccount{}, nil
}

type rbacClient struct{ rbacv1client.RbacV1Interface }

func (rbacClient) RoleBindings(string) rbacv1client.RoleBindingInterface { return bindingClient{} }

type bindingClient struct {
	rbacv1client.RoleBindingInterface
}

func (bindingClient) Get(context.Context, string, metav1.GetOptions) (*rbacv1.RoleBinding, error) {
	return &rbacv1.RoleBinding{}, nil
}

// lookUp fails like an API server if the object is missing, or is not at a resource version that is given.
func lookUp[T metav1.Object](objects []T, name, version string) (T, error) {
	found, i := find(objects, name)
	if i < 0 {
		return found, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	if version != "" && version != found.GetResourceVersion() {
		return found, apierrors.NewConflict(schema.GroupResource{}, name, errors.New("stale"))
	}
	return found, nil
}

type controllerClient struct {
	corev1client.ReplicationControllerInterface
	*process
}

func (c controllerClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ReplicationController, error) {
	return lookUp(c.controllers, name, "")
}

func (c controllerClient) Create(_ context.Context, rc *corev1.ReplicationController, _ metav1.CreateOptions) (stored *corev1.ReplicationController, _ error) {
	err := c.write(func() error {
		if _, i := find(c.controllers, rc.Name); i >= 0 {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, rc.Name)
		}
		c.note("%s: creates %s", c.name, rc.Name)
		if revision.From(rc).Phase() != revision.New || *rc.Spec.Replicas > 0 {
			c.violate("%s is created with its rollout under way", rc.Name)
		}
		stored = c.storeController(*rc, false)
		c.startAttempt(stored)
		c.noteCreation(revision.From(stored))
		c.checkCopy(stored)
		return nil
	})
	return stored, err
}

func (c controllerClient) Update(_ context.Context, rc *corev1.ReplicationController, _ metav1.UpdateOptions) (stored *corev1.ReplicationController, _ error) {
	err := c.write(func() error {
		old, err := lookUp(c.controllers, rc.Name, rc.ResourceVersion)
		if err != nil {
			return err
		}
		if stored = old; sameSpec(old, rc) && maps.Equal(old.Annotations, rc.Annotations) && len(old.OwnerReferences) == len(rc.OwnerReferences) {
			return nil
		}
		if *rc.Spec.Replicas > *old.Spec.Replicas && c.refuses(scaleUps) {
			return errRefused
		}
		if r := revision.From(rc); c.traced {
			state, _ := r.State()
			c.note("%s: %s is %s at %d, stage %q %s", c.name, r.Name, r.Phase(), r.Size(), state.Stage, cmp.Or(state.Failure, state.HeldBy()))
			if state.Traffic != nil {
				c.note("  gated: %t, %s", r.Gated(), traffic.Encode(state.Traffic))
			}
		}
		before := c.measure(rc)
		stored = c.storeController(*rc, false)
		if *old.Spec.Replicas != *rc.Spec.Replicas {
			c.checkBounds(before, c.measure(nil), stored)
		}
		if *old.Spec.Replicas > 0 && *rc.Spec.Replicas == 0 {
			c.checkDrained(stored)
		}
		c.checkOutcome(revision.From(old), revision.From(stored))
		return nil
	})
	return stored, err
}

func (c controllerClient) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	return c.write(func() error {
		rc, err := lookUp(c.controllers, name, *options.Preconditions.ResourceVersion)
		if err == nil {
			c.note("%s: deletes %s", c.name, name)
			c.checkMayDelete(rc)
			c.storeController(*rc, true)
		}
		return err
	})
}

type podClient struct {
	corev1client.PodInterface
	*process
}

func (c podClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	return lookUp(c.pods, name, "")
}

func (c podClient) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (stored *corev1.Pod, _ error) {
	err := c.write(func() error {
		if _, i := find(c.pods, pod.Name); i >= 0 {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, pod.Name)
		}
		if c.refuses(podCreations) {
			return errRefused
		}
		c.note("%s: creates pod %s", c.name, pod.Name)
		if pod.Status.Phase = corev1.PodPending; c.meshed {
			pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "proxy"})
		}
		stored = c.storePod(*pod, false)
		return nil
	})
	return stored, err
}

func (c podClient) Patch(_ context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (stored *corev1.Pod, _ error) {
	err := c.write(func() error {
		pod, _ := find(c.pods, name)
		if pod == nil || !bytes.Contains(patch, []byte(strconv.Quote(string(pod.UID)))) {
			return apierrors.NewNotFound(schema.GroupResource{}, name)
		}
		var asked corev1.Pod
		utilruntime.Must(json.Unmarshal(patch, &asked))
		c.note("%s: patches pod %s: %s", c.name, name, patch)
		patched := *pod
		patched.Spec.SchedulingGates, patched.Spec.ActiveDeadlineSeconds = nil, cmp.Or(asked.Spec.ActiveDeadlineSeconds, pod.Spec.ActiveDeadlineSeconds)
		for _, condition := range asked.Status.Conditions {
			c.setCondition(&patched, condition.Type, condition.Status == corev1.ConditionTrue)
		}
		if value, sets := asked.Labels[revision.EndpointLabel]; sets {
			if patched.Labels = labels.Merge(pod.Labels, asked.Labels); value == "" {
				delete(patched.Labels, revision.EndpointLabel)
			}
		}
		stored = c.storePod(patched, false)
		return nil
	})
	return stored, err
}

func (c podClient) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	return c.write(func() error {
		pod, _ := find(c.pods, name)
		if pod == nil || pod.UID != *options.Preconditions.UID {
			return apierrors.NewNotFound(schema.GroupResource{}, name)
		}
		c.note("%s: deletes pod %s", c.name, name)
		if options.GracePeriodSeconds == nil {
			c.terminate(pod)
		} else {
			c.removePod(pod)
		}
		return nil
	})
}

type configClient struct {
	appsclient.DeploymentConfigInterface
	*process
}

func (c configClient) DeploymentConfigs(string) appsclient.DeploymentConfigInterface { return c }

func (c configClient) Get(context.Context, string, metav1.GetOptions) (*appsv1.DeploymentConfig, error) {
	return c.config, nil
}

func (c configClient) update(version string, change func(*appsv1.DeploymentConfig)) (stored *appsv1.DeploymentConfig, _ error) {
	err := c.write(func() error {
		if c.config == nil || c.config.ResourceVersion != version {
			return apierrors.NewConflict(schema.GroupResource{}, key.Name, errors.New("stale"))
		}
		next := *c.config
		change(&next)
		stored = c.storeConfig(&next)
		return nil
	})
	return stored, err
}

func (c configClient) WriteStatus(_ context.Context, config *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error) {
	return c.update(config.ResourceVersion, func(next *appsv1.DeploymentConfig) {
		c.note("%s: status of version %d, %s", c.name, config.Status.LatestVersion, config.Status.Condition(appsv1.DeploymentProgressing).Reason)
		next.Status, next.Annotations = config.Status, maps.Clone(next.Annotations)
		history.Keep(next, config)
		history.KeepAuthors(next, config)
		change.Keep(next, config)
	})
}

func (c configClient) Patch(_ context.Context, _ string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (*appsv1.DeploymentConfig, error) {
	var asked appsv1.DeploymentConfig
	utilruntime.Must(json.Unmarshal(patch, &asked))
	return c.update(asked.ResourceVersion, func(next *appsv1.DeploymentConfig) {
		if c.note("%s: pauses at a gate", c.name); !next.Spec.Paused {
			next.Spec.Paused, c.pausedByGate = asked.Spec.Paused, true
			next.Generation++
		}
	})
}
