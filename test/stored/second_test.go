package stored

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// crashed is the config whose second revision has a crash log.
const crashed = "crashed"

// secondOutcomes has an entry for each scenario that hack/record runs on 0.2.0.
var secondOutcomes = map[string]outcome{
	"scaled-to-zero":   {stage: "pre", format: 2, action: scaleUp, latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"gate-unavailable": {stage: "shift", format: 2, action: plugin("resume"), latest: 2, serving: 2, hooks: []string{"pre"}},

	"step":        {stage: "step-1", format: 3, action: plugin("approve --all-steps"), latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"approval":    {stage: "step-2", format: 3, action: approveSecondStep, latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"check":       {stage: "step-1", format: 3, action: finishPod("-2-check-1-smoke", 0), latest: 2, serving: 2, hooks: []string{"pre"}},
	"held":        {stage: "shift", format: 3, latest: 2, serving: 2, hooks: []string{"pre"}},
	"preflight":   {stage: "preflight", format: 3, action: createConfigMap, latest: 2, serving: 2, hooks: []string{"pre", "mid"}},
	"traffic-old": {stage: "step-1", format: 3, pinned: 1, action: switchTraffic, latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"traffic-new": {stage: "step-2", format: 3, pinned: 2, action: plugin("approve"), latest: 2, serving: 2, hooks: []string{"pre", "post"}},

	crashed:      {action: expectCrashLogSealed, latest: 2, serving: 1},
	"undone-now": {action: expectUndoInHistory, latest: 3, serving: 3},
	"copies":     {action: undoToFirstCopy, latest: 3, serving: 3},
	missedReload: {latest: 2, serving: 2},

	"stream": {action: useStreamAndTemplate, latest: 2, serving: 2},
}

// fromRecords is the usual upgrade from 0.2.0: a new server finds the records in the cluster.
func fromRecords(u upgrade) {
	u.Must(u.cluster.InstallOptionalFrom(u.Context(), localcluster.Root(), u.port, localcluster.StreamsAndTemplates))
	recreateRecords(u.Case, u.recording.ClusterStore)
	u.recreateObjects()
	u.startServer(append([]string{localcluster.OnClusterStore}, localcluster.StreamsAndTemplates.Flags...)...)

	expectServed(u.Case, Streams, u.recording.ClusterStore.Streams)
	expectServed(u.Case, Templates, u.recording.ClusterStore.Templates)
	expectCrashLog(u.Case, crashed)
	expectSnapshotMatchesStore(u)
}

// expectSnapshotMatchesStore restores the release's snapshot over its records. The report lists any object in which they differ.
func expectSnapshotMatchesStore(u upgrade) {
	restore := current(u.Case, "apiserver", "snapshot", "restore", "--data-dir="+u.dataDir)
	restore.Stdin = bytes.NewReader(unzipped(u.T, u.from, SnapshotFile))
	report := run(u.Case, restore)
	harness.Contains(u, report, fmt.Sprintf("Restored 0 of %[1]d configs; %[1]d were the same already", len(u.recording.Configs)))
	harness.Contains(u, report, "Restored 0 of 1 imagestreams")
	harness.Contains(u, report, "Restored 0 of 1 templates")
	if strings.Contains(report, "Left out") {
		u.Fatalf("the snapshot differs from the records:\n%s", report)
	}
}

func scaleUp(c *harness.Case, name string) { c.Edit(name, fixture.Replicas(2)) }

func createConfigMap(c *harness.Case, name string) {
	c.OK(c.Kube.CoreV1().ConfigMaps(Namespace).Create(c.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
}

func approveSecondStep(c *harness.Case, name string) {
	c.Run("kubectl dc approve " + name)
	harness.Contains(c, c.Run("kubectl dc history "+name), "admin approved step 1", "admin approved step 2")
}

// switchTraffic shows that the server goes on steering a Service that the release began to steer.
func switchTraffic(c *harness.Case, name string) {
	c.Run("kubectl dc approve " + name)
	c.Until("the Service selects the new revision", func() bool {
		return serviceOf(c, name).Spec.Selector[revision.PodRevisionLabel] == revision.Name(name, 2)
	})
	c.Run("kubectl dc approve --all-steps " + name)
}

func expectCrashLog(c *harness.Case, name string) {
	log, err := c.Apps.AppsV1().RESTClient().Get().Namespace(Namespace).Resource(Configs.Resource).Name(name).SubResource("log").
		Param("version", "2").DoRaw(c.Context())
	c.Must(err)
	harness.Contains(c, string(log), "The last lines of container app", CrashOutput)
}

func expectCrashLogSealed(c *harness.Case, name string) {
	c.Until("the crash log is encrypted", func() bool {
		annotations, err := json.Marshal(c.Revision(revision.Name(name, 2)).Annotations)
		c.Must(err)
		return !strings.Contains(string(annotations), CrashOutput)
	})
	expectCrashLog(c, name)
}

// expectUndoInHistory reads what the release wrote in the annotation dc-apiserver.io/change.
func expectUndoInHistory(c *harness.Case, name string) {
	history := c.Run("kubectl dc history " + name)
	harness.Contains(c, history, "admin")
	harness.Contains(c, history, "undo --now to revision 1")
}

func undoToFirstCopy(c *harness.Case, name string) {
	copyOf := func(number int64) string {
		return c.Revision(revision.Name(name, number)).Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
	}
	c.Run("kubectl dc undo " + name)
	harness.Equal(c, "the copy after the undo", copyOf(3), copyOf(1))
	configMap, err := c.Kube.CoreV1().ConfigMaps(Namespace).Get(c.Context(), copyOf(3), metav1.GetOptions{})
	c.Must(err)
	harness.Equal(c, "its data", configMap.Data, map[string]string{"SETTING": "1"})
}

func useStreamAndTemplate(c *harness.Case, name string) {
	harness.Contains(c, c.Run("oc process "+name+" -p MODE=closed"), `"mode": "closed"`)
	c.Run("kubectl dc tag --reference " + fixture.ImageV2 + " " + name + ":live")
	harness.Equal(c, "image", c.RolledOut(name, 2).Spec.Container("app").Image, fixture.ImageV2)
}

func serviceOf(c *harness.Case, name string) *corev1.Service {
	service, err := c.Kube.CoreV1().Services(Namespace).Get(c.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return service
}

// expectHandedBack waits until the config's Service is as its user wrote it, and the revision's own Service is gone.
func expectHandedBack(c *harness.Case, name string, uid types.UID) {
	c.Until("the Service is handed back", func() bool {
		service := serviceOf(c, name)
		return len(service.Labels)+len(service.Annotations) == 0
	})
	service := serviceOf(c, name)
	harness.Equal(c, "selector", service.Spec.Selector, UserService(name).Spec.Selector)
	harness.Equal(c, "UID of the Service", service.UID, uid)
	c.Until("the revision's own Service is gone", func() bool {
		_, found := readHost(c).services[revision.Name(name, 2)]
		return !found
	})
}
