package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/policy/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// Create stores a config.
func (c *Case) Create(config *appsv1.DeploymentConfig) *appsv1.DeploymentConfig {
	c.Helper()
	created, err := c.Configs.Create(c.Context(), config, metav1.CreateOptions{})
	c.Must(err)
	return created
}

// Deploy stores a config and waits for its first rollout.
func (c *Case) Deploy(config *appsv1.DeploymentConfig) *appsv1.DeploymentConfig {
	c.Helper()
	return c.RolledOut(c.Create(config).Name, 1)
}

// Get reads a config.
func (c *Case) Get(name string) *appsv1.DeploymentConfig {
	c.Helper()
	config, err := c.Configs.Get(c.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return config
}

// Edit changes a config.
func (c *Case) Edit(name string, edits ...fixture.Edit) *appsv1.DeploymentConfig {
	c.Helper()
	config := fixture.With(c.Get(name), edits...)
	updated, err := c.Configs.Update(c.Context(), config, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) {
		return c.Edit(name, edits...)
	}
	c.Must(err)
	return updated
}

// EditRevision changes a revision as a user might.
func (c *Case) EditRevision(name string, edit func(*revision.Revision)) {
	c.Helper()
	c.Until(name+" is updated", func() bool {
		r := c.Revision(name)
		edit(r)
		_, err := c.RCs.Update(c.Context(), r.ReplicationController, metav1.UpdateOptions{})
		return err == nil
	})
}

// Revision waits for a revision to exist.
func (c *Case) Revision(name string) *revision.Revision {
	c.Helper()
	var rc *corev1.ReplicationController
	c.Until(name+" exists", func() bool {
		var err error
		rc, err = c.RCs.Get(c.Context(), name, metav1.GetOptions{})
		return err == nil
	})
	return revision.From(rc)
}

// Phase waits for a revision to reach a phase, and fails at once if it ends in another.
func (c *Case) Phase(name string, want revision.Phase) *revision.Revision {
	c.Helper()
	var r *revision.Revision
	c.Until(name+" is "+string(want), func() bool {
		if r = c.Revision(name); r.Phase() != want && r.Phase().Finished() {
			c.Fatalf("%s is %s (%s), want %s", name, r.Phase(), r.Reason(), want)
		}
		return r.Phase() == want
	})
	return r
}

// RolledOut waits until a revision is complete and its config's status says so.
func (c *Case) RolledOut(name string, version int64) *appsv1.DeploymentConfig {
	c.Helper()
	c.Phase(revision.Name(name, version), revision.Complete)
	return c.Await(name, "its status settles", func(config *appsv1.DeploymentConfig) bool { return Settled(config, version) })
}

// Settled reports whether the config says that this version is rolled out, at its full size.
func Settled(config *appsv1.DeploymentConfig, version int64) bool {
	status := &config.Status
	return status.LatestVersion == version && status.ObservedGeneration == config.Generation &&
		status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionAvailable &&
		status.Condition(appsv1.DeploymentReconciling).Status == corev1.ConditionFalse
}

// Await waits until the config passes a check, and returns it.
func (c *Case) Await(name, what string, check func(*appsv1.DeploymentConfig) bool) *appsv1.DeploymentConfig {
	c.Helper()
	var config *appsv1.DeploymentConfig
	c.Until(name+": "+what, func() bool {
		var err error
		config, err = c.Configs.Get(c.Context(), name, metav1.GetOptions{})
		return err == nil && check(config)
	})
	return config
}

// Says waits for a condition whose reason or message has this text, and returns it.
func (c *Case) Says(name string, kind appsv1.DeploymentConditionType, text string) appsv1.DeploymentCondition {
	c.Helper()
	return c.Await(name, fmt.Sprintf("%s says %q", kind, text), func(config *appsv1.DeploymentConfig) bool {
		condition := config.Status.Condition(kind)
		return strings.Contains(condition.Reason+" "+condition.Message, text)
	}).Status.Condition(kind)
}

// StaysAt checks for a while that no rollout starts.
func (c *Case) StaysAt(name string, version int64) {
	c.Helper()
	c.Holds(fmt.Sprintf("%s is at version %d", name, version), 3*time.Second, func() bool { return c.Get(name).Status.LatestVersion == version })
}

// Sizes maps the names of revisions to their replicas.
type Sizes map[string]int32

// Sizes returns the size of every revision in the namespace.
func (c *Case) Sizes() Sizes {
	c.Helper()
	list, err := c.RCs.List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	sizes := Sizes{}
	for _, rc := range list.Items {
		sizes[rc.Name] = *rc.Spec.Replicas
	}
	return sizes
}

// AwaitSizes waits until the namespace has just these revisions, at these sizes.
func (c *Case) AwaitSizes(want Sizes) {
	c.Helper()
	c.Until(fmt.Sprint("the sizes are ", want), func() bool { return maps.Equal(c.Sizes(), want) })
}

// Pod waits for a pod to be in a phase.
func (c *Case) Pod(name string, phase corev1.PodPhase) *corev1.Pod {
	c.Helper()
	var pod *corev1.Pod
	c.Until("pod "+name+" is "+string(phase), func() bool {
		var err error
		pod, err = c.Pods.Get(c.Context(), name, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == phase && pod.DeletionTimestamp == nil
	})
	return pod
}

// PodUIDs lists the pods that match a label selector.
func (c *Case) PodUIDs(selector string) []types.UID {
	c.Helper()
	list, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: selector})
	c.Must(err)
	var uids []types.UID
	for _, pod := range list.Items {
		uids = append(uids, pod.UID)
	}
	return uids
}

// KeepsPods checks for a while that just these pods match a label selector.
func (c *Case) KeepsPods(selector string, pods []types.UID) {
	c.Helper()
	c.Holds("no pod is replaced", 5*time.Second, func() bool { return slices.Equal(c.PodUIDs(selector), pods) })
}

// AwaitEvent waits for an event with this reason, and returns its message.
func (c *Case) AwaitEvent(reason string) (message string) {
	c.Helper()
	c.Until("there is an event "+reason, func() bool {
		events, err := c.Kube.CoreV1().Events(c.Namespace).List(c.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err != nil || len(events.Items) == 0 {
			return false
		}
		message = events.Items[0].Message
		return true
	})
	return message
}

// ObservePods calls see with all pods that match after each change to one, until the returned function is called.
func (c *Case) ObservePods(selector string, see func([]*corev1.Pod)) (stop func()) {
	c.Helper()
	list, err := c.Pods.List(c.Context(), metav1.ListOptions{LabelSelector: selector})
	c.Must(err)
	pods := map[string]*corev1.Pod{}
	for _, pod := range list.Items {
		pods[pod.Name] = &pod
	}
	changes, err := c.Pods.Watch(c.Context(), metav1.ListOptions{LabelSelector: selector, ResourceVersion: list.ResourceVersion})
	c.Must(err)
	var watching sync.WaitGroup
	watching.Go(func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok {
				if pods[pod.Name] = pod; change.Type == watch.Deleted {
					delete(pods, pod.Name)
				}
				see(slices.Collect(maps.Values(pods)))
			}
		}
	})
	return func() {
		changes.Stop()
		watching.Wait()
	}
}

// AwaitsApproval waits until this revision needs a person.
func (c *Case) AwaitsApproval(name string, version int64) {
	c.Helper()
	c.Await(name, "it awaits approval", func(config *appsv1.DeploymentConfig) bool {
		reconciling := config.Status.Condition(appsv1.DeploymentReconciling)
		return config.Status.ObservedGeneration == config.Generation && reconciling.Reason == appsv1.ReasonAwaitingApproval &&
			strings.Contains(reconciling.Message, revision.Name(name, version))
	})
}

// ApplyPolicy applies a ReleasePolicy for the case's namespace, and waits until the server has read it. The test's end deletes it.
func (c *Case) ApplyPolicy(spec string) {
	c.Helper()
	const manifest = "---\n{apiVersion: dc-apiserver.io/v1, kind: ReleasePolicy, metadata: {name: %s}, spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %s}}"
	c.Feed("kubectl apply --server-side -f -", fmt.Sprintf(manifest, c.Namespace, spec))
	policies := policyclient.NewForConfigOrDie(c.Config).PolicyV1().ReleasePolicies()
	c.Cleanup(func() {
		c.Must(apierror.IgnoreNotFound(policies.Delete(context.WithoutCancel(c.Context()), c.Namespace, metav1.DeleteOptions{})))
	})
	c.Until("the server has read the policy", func() bool {
		stored, err := policies.Get(c.Context(), c.Namespace, metav1.GetOptions{})
		return err == nil && len(stored.Status.Conditions) > 0 && stored.Status.Conditions[0].ObservedGeneration == stored.Generation
	})
}
