package integration

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func deployWithCopy(c *harness.Case) {
	c.Run("kubectl create configmap settings")
	c.Deploy(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
}

// ownersOfDependents lists the kind of each of web's dependents, followed by the kinds of its owners.
func ownersOfDependents(c *harness.Case) string {
	const kinds = ` -o jsonpath={range.items[*]}{.kind}:{.metadata.ownerReferences[*].kind};{end}`
	return c.Run("kubectl get rc"+kinds) + c.Run("kubectl get configmaps -l dc-apiserver.io/snapshot-for"+kinds)
}

const protected = "ReplicationController:DeploymentConfig Namespace;ConfigMap:DeploymentConfig Namespace;"

func TestProtectionKeepsNothingFromADeletion(t *testing.T) {
	for name, test := range map[string]struct {
		remove func(*harness.Case)
		left   string
	}{
		"background": {func(c *harness.Case) { c.Run("kubectl delete dc web") }, ""},
		"orphan":     {func(c *harness.Case) { c.Run("kubectl delete dc web --cascade=orphan") }, "ReplicationController:;ConfigMap:;"},
		"foreground": {func(c *harness.Case) {
			c.Run(`kubectl patch rc web-1 -p {"metadata":{"finalizers":["example.com/hold"]}}`)
			c.Run("kubectl delete dc web --cascade=foreground --wait=false")
			c.Until("the revision is being deleted", func() bool { return c.Revision("web-1").DeletionTimestamp != nil })
			c.Holds("the config waits for it", 2*time.Second, func() bool { return c.Get("web").DeletionTimestamp != nil })
			c.EditRevision("web-1", func(r *revision.Revision) { r.Finalizers = nil })
		}, ""},
		"a collection, orphaned": {func(c *harness.Case) {
			c.Must(c.Configs.DeleteCollection(c.Context(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}, metav1.ListOptions{}))
		}, "ReplicationController:;ConfigMap:;"},
		"a dry run": {func(c *harness.Case) { c.Run("kubectl delete dc web --dry-run=server") }, protected},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			deployWithCopy(c)
			harness.Equal(t, "owners", ownersOfDependents(c), protected)
			test.remove(c)
			c.Until("what is left is "+test.left, func() bool { return ownersOfDependents(c) == test.left })
			c.Holds("it stays so", 3*time.Second, func() bool { return ownersOfDependents(c) == test.left })
		})
	}
}

func TestDeletionWhenTheClusterRefusesToUpdateRevisions(t *testing.T) {
	c := cluster.Parallel(t)
	deployWithCopy(c)
	c.Feed("kubectl create -f -", fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  validations: [{expression: "false", message: frozen}], matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
  resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [replicationcontrollers]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`, c.Namespace))
	defer c.Run("kubectl delete validatingadmissionpolicybinding,validatingadmissionpolicy " + c.Namespace)
	c.Until("the policy applies", func() bool { _, err := c.Try("kubectl label rc web-1 a=b --dry-run=server", ""); return err != nil })

	harness.Contains(t, c.Fails("kubectl delete dc web --cascade=orphan"), "its pods could not be kept", "frozen")
	c.Run("kubectl delete dc web")
	c.Until("nothing is left", func() bool { return ownersOfDependents(c) == "" && len(c.PodUIDs("")) == 0 })
}

// An earlier release deletes a config without removing the Namespace owner from its dependents. Imitate that by adding the owner back.
func TestOrphanedDependentsThatAreStillProtectedStay(t *testing.T) {
	c := cluster.Parallel(t)
	deployWithCopy(c)
	pods, owner := c.PodUIDs(""), c.Revision("web-1").OwnerReferences[1]
	c.Run(`kubectl patch dc web -p {"metadata":{"finalizers":["example.com/hold"]}}`)
	c.Run("kubectl delete dc web --cascade=orphan --wait=false")
	c.Await("web", "the garbage collector is done", func(config *config) bool { return len(config.Finalizers) == 1 })
	copied := c.Revision("web-1").Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
	c.Run(fmt.Sprintf(`kubectl patch rc/web-1 configmap/%s -p {"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":%q,"uid":%q}]}}`, copied, owner.Name, owner.UID))
	c.Run(`kubectl patch dc web -p {"metadata":{"finalizers":null}}`)
	c.Until("both are orphans", func() bool { return ownersOfDependents(c) == "ReplicationController:;ConfigMap:;" })
	c.KeepsPods("", pods)
}
