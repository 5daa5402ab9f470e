package stored

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// downtime is how long ago the release seems to have stopped: longer than timeoutSeconds, and within activeDeadlineSeconds.
const downtime = time.Hour

// recreateObjects gives a new cluster the recorded objects, except for the configs.
// It changes only what cannot carry over: the UIDs of pods and revisions, and the age of rollouts.
func recreateObjects(c *harness.Case, recording Recording) {
	ctx, core, create := c.Context(), c.Kube.CoreV1(), metav1.CreateOptions{}
	for _, configMap := range recording.ConfigMaps {
		configMap.ObjectMeta = creatable(configMap.ObjectMeta)
		c.OK(core.ConfigMaps(configMap.Namespace).Create(ctx, &configMap, create))
	}
	for _, secret := range recording.Secrets {
		secret.ObjectMeta = creatable(secret.ObjectMeta)
		c.OK(core.Secrets(secret.Namespace).Create(ctx, &secret, create))
	}
	recreateServiceAccounts(c, recording.Pods)

	// Pods come first and without owners, or the replication manager would create others and the garbage collector delete these.
	newUIDs := map[types.UID]types.UID{}
	for _, recorded := range recording.Pods {
		pod := &corev1.Pod{ObjectMeta: creatable(recorded.ObjectMeta), Spec: recorded.Spec}
		pod.OwnerReferences = nil
		pod, err := c.Pods.Create(ctx, pod, create)
		c.Must(err)
		newUIDs[recorded.UID] = pod.UID
		// Without a resource version the update wins over the simulated node's.
		pod.ResourceVersion, pod.Status = "", recorded.Status
		c.OK(c.Pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
	}
	shift := time.Since(recording.At) - downtime
	for _, recorded := range recording.Revisions {
		rc := &corev1.ReplicationController{ObjectMeta: creatable(recorded.ObjectMeta), Spec: recorded.Spec}
		rc.Annotations[revision.StateAnnotation] = shiftTimes(c, replaceUIDs(rc.Annotations[revision.StateAnnotation], newUIDs), shift)
		rc, err := c.RCs.Create(ctx, rc, create)
		c.Must(err)
		newUIDs[recorded.UID] = rc.UID
	}
	for _, recorded := range recording.Pods {
		restoreOwners(c, recorded, newUIDs)
		if recorded.DeletionTimestamp != nil {
			c.Must(c.Pods.Delete(ctx, recorded.Name, metav1.DeleteOptions{}))
		}
	}
	for _, recorded := range recording.Revisions {
		c.Until(recorded.Name+" has its recorded status", func() bool {
			rc := c.Revision(recorded.Name)
			return rc.Status.ObservedGeneration == rc.Generation &&
				rc.Status.Replicas == recorded.Status.Replicas && rc.Status.AvailableReplicas == recorded.Status.AvailableReplicas
		})
	}
}

// creatable leaves out the metadata that the API server sets.
func creatable(recorded metav1.ObjectMeta) metav1.ObjectMeta {
	m := recorded.DeepCopy()
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences, Finalizers: m.Finalizers,
	}
}

func recreateServiceAccounts(c *harness.Case, pods []corev1.Pod) {
	accounts, names := c.Kube.CoreV1().ServiceAccounts(Namespace), sets.New[string]()
	for _, pod := range pods {
		names.Insert(pod.Spec.ServiceAccountName)
	}
	for name := range names.Delete("default") {
		c.OK(accounts.Create(c.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	}
	c.Until("the default service account exists", func() bool {
		_, err := accounts.Get(c.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
}

func restoreOwners(c *harness.Case, recorded corev1.Pod, newUIDs map[types.UID]types.UID) {
	owners := slices.Clone(recorded.OwnerReferences)
	for i := range owners {
		owners[i].UID = newUIDs[owners[i].UID]
	}
	// The replication manager adopts pods meanwhile.
	c.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pod, err := c.Pods.Get(c.Context(), recorded.Name, metav1.GetOptions{})
		if err == nil {
			pod.OwnerReferences = owners
			_, err = c.Pods.Update(c.Context(), pod, metav1.UpdateOptions{})
		}
		return err
	}))
}

// replaceUIDs and shiftTimes edit the text, so that the server gets the release's encoding and not that of the current types.
func replaceUIDs(state string, newUIDs map[types.UID]types.UID) string {
	for recorded, current := range newUIDs {
		state = strings.ReplaceAll(state, string(recorded), string(current))
	}
	return state
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`)

func shiftTimes(c *harness.Case, state string, shift time.Duration) string {
	return timestamp.ReplaceAllStringFunc(state, func(text string) string {
		at, err := time.Parse(time.RFC3339Nano, text)
		c.Must(err)
		return at.Add(shift).Format(time.RFC3339Nano)
	})
}
