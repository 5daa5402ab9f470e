package stored

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/dynamic"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// downtime is how long ago the release seems to have stopped: longer than timeoutSeconds, and within activeDeadlineSeconds.
const downtime = time.Hour

// recreateObjects gives a new cluster the recorded objects, except for the configs.
// It changes only what cannot carry over: the UIDs of pods, revisions and Services, and the age of rollouts.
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
	for _, recorded := range recording.Services {
		service := &corev1.Service{ObjectMeta: creatable(recorded.ObjectMeta), Spec: recorded.Spec}
		for i, owner := range service.OwnerReferences {
			service.OwnerReferences[i].UID = newUIDs[owner.UID]
		}
		c.OK(core.Services(Namespace).Create(ctx, service, create))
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

// recreateRecords gives a new cluster the recorded definition and records.
// The definition's origin is the UID of the APIService. With the old UID, the server would take this for a new
// installation and rebuild missing configs from their revisions, which could hide a record that it cannot find.
func recreateRecords(c *harness.Case, store *ClusterStore) {
	const originAnnotation = "dc-apiserver.io/origin"
	create := func(objects dynamic.ResourceInterface, recorded *unstructured.Unstructured) error {
		object := recorded.DeepCopy()
		object.SetUID("")
		object.SetResourceVersion("")
		_, err := objects.Create(c.Context(), object, metav1.CreateOptions{})
		return err
	}
	definition := store.Definition.DeepCopy()
	if definition.GetAnnotations()[originAnnotation] == "" {
		c.Fatalf("the recorded definition has no %s", originAnnotation)
	}
	origin := c.Run("kubectl get apiservice v1.apps.openshift.io -o jsonpath={.metadata.uid}")
	definition.SetAnnotations(labels.Merge(definition.GetAnnotations(), labels.Set{originAnnotation: origin}))
	c.Must(create(dynamic.NewForConfigOrDie(c.Config).Resource(Definitions), definition))
	c.Until("the host serves records", func() bool {
		_, err := List(c.Context(), c.Config, Records)
		return err == nil
	})

	// An admission policy lets only the server write records.
	asServer := restclient.CopyConfig(c.Config)
	asServer.Impersonate.UserName = serviceaccount.MakeUsername(localcluster.Namespace, "dc-apiserver")
	records := dynamic.NewForConfigOrDie(asServer).Resource(Records).Namespace(Namespace)
	for _, record := range store.Records {
		c.Must(create(records, &record))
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
