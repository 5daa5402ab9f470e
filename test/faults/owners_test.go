package faults

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// loseController is what the garbage collector does to a protected revision when it gets a 404 for the config.
func loseController(r *revision.Revision) {
	r.OwnerReferences = slices.DeleteFunc(r.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == appsv1.ConfigKind.Kind })
}

func (r rig) deployWithCopy() (config *appsv1.DeploymentConfig, copied string) {
	r.Run("kubectl create configmap settings")
	config = r.Deploy(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
	return config, r.Revision("web-1").Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
}

// interruptedDeletion has the server die before it hears of a revision and a copy that were made during their config's deletion.
func interruptedDeletion(r rig) {
	_, name := r.deployWithCopy()
	configMaps := r.Kube.CoreV1().ConfigMaps(r.Namespace)
	lateCopy, err := configMaps.Get(r.Context(), name, metav1.GetOptions{})
	r.Must(err)
	lateRevision := r.Revision("web-1")
	r.Run("kubectl dc delete web")
	r.Run("kubectl wait --for=delete configmap/" + name)
	r.crash(func() {
		lateRevision.ResourceVersion, lateCopy.ResourceVersion = "", ""
		r.OK(r.RCs.Create(r.Context(), lateRevision.ReplicationController, metav1.CreateOptions{}))
		r.OK(configMaps.Create(r.Context(), lateCopy, metav1.CreateOptions{}))
	})
	r.AwaitSizes(harness.Sizes{})
	r.Run("kubectl wait --for=delete configmap/" + name)
	harness.Equal(r, "configs", len(r.configNames()), 0)
}

func adoptionAtOnce(r rig) {
	const revisions = 6
	r.Deploy(fixture.Config("web"))
	for version := 2; version <= revisions; version++ {
		r.Edit("web", fixture.Version(version))
		r.RolledOut("web", int64(version))
	}
	generations := func() string { return r.Run("kubectl get rc -o jsonpath={.items[*].metadata.generation}") }
	before, config := generations(), r.Get("web")
	r.crash(func() {
		for name := range r.Sizes() {
			r.EditRevision(name, func(r *revision.Revision) { r.OwnerReferences = nil })
		}
	})
	for _, name := range slices.Sorted(maps.Keys(r.Sizes())) {
		r.Until(name+" is adopted", func() bool { return metav1.IsControlledBy(r.Revision(name), config) })
	}
	r.StaysAt("web", revisions)
	harness.Equal(r, "the revisions' generations", generations(), before)
}

func objectsOfRelease02(r rig) {
	_, name := r.deployWithCopy()
	r.Edit("web", fixture.Image(fixture.ImageBroken), fixture.Timeout(3))
	r.Phase("web-2", revision.Failed)
	r.AwaitSizes(harness.Sizes{"web-1": 1, "web-2": 0})
	r.Until("the failed pods are gone", func() bool { return r.Revision("web-2").Idle() })
	objects := "rc/web-1 rc/web-2 configmap/" + name
	r.crash(func() {
		r.Run("kubectl patch " + objects + ` --type=json -p [{"op":"remove","path":"/metadata/ownerReferences/1"}]`)
		r.Run("kubectl annotate " + objects + " dc-apiserver.io/config-uid- dc-apiserver.io/sealed-crash-log-")
		r.EditRevision("web-2", func(r *revision.Revision) {
			r.Annotations["dc-apiserver.io/crash-log"] = "--> The last lines:\ncard 4242\n"
		})
	})
	r.Until("all are protected", func() bool {
		return r.Run("kubectl get -o jsonpath={.items[*].metadata.ownerReferences[-1:].kind} "+objects) == "Namespace Namespace Namespace"
	})
	r.Until("the log is encrypted", func() bool { return !strings.Contains(r.Run("kubectl get rc -o json"), "card 4242") })
	harness.Contains(r, r.Run("kubectl dc logs web --revision=2"), "The last lines", "card 4242")
}

func collectedAndLost(r rig) {
	config, pods := r.Deploy(fixture.Config("web")), r.PodUIDs("")
	r.crash(func() {
		r.EditRevision("web-1", loseController)
		r.wipeVolume()
	})
	harness.Equal(r, "UID", r.RolledOut("web", 1).UID, config.UID)
	r.Until("the revision has its controller again", func() bool { return metav1.IsControlledBy(r.Revision("web-1"), config) })
	r.KeepsPods("", pods)
}
