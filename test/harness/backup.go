package harness

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Backup holds objects as a backup tool creates them again: without status, owners or identity.
type Backup []unstructured.Unstructured

// BackUp reads the objects of some resources, such as "dc,rc".
func (c *Case) BackUp(resources string) (saved Backup) {
	c.Helper()
	var list unstructured.UnstructuredList
	c.Must(list.UnmarshalJSON([]byte(c.Run("kubectl get -o json " + resources))))
	for _, item := range list.Items {
		delete(item.Object, "status")
		for _, field := range []string{"namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"} {
			unstructured.RemoveNestedField(item.Object, "metadata", field)
		}
		unstructured.RemoveNestedField(item.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(item.Object, "spec", "clusterIPs")
		if item.GetName() != "kube-root-ca.crt" {
			saved = append(saved, item)
		}
	}
	return saved
}

// Restore creates the objects that these name, in this order. Each is KIND or KIND/NAME.
func (c *Case) Restore(saved Backup, chosen ...string) {
	c.Helper()
	for _, choice := range chosen {
		kind, name, _ := strings.Cut(choice, "/")
		for _, item := range saved {
			if item.GetKind() != kind || name != "" && item.GetName() != name {
				continue
			}
			manifest, err := json.Marshal(item.Object)
			c.Must(err)
			if output, err := c.Try("kubectl create -f -", string(manifest)); err != nil && !strings.Contains(output, "already exists") {
				c.Fatalf("restoring %s: %v\n%s", item.GetName(), err, output)
			}
		}
	}
}

// ReplaceNamespace deletes the test's namespace, and makes an empty one of the same name.
func (c *Case) ReplaceNamespace() {
	c.Helper()
	c.Run("kubectl delete namespace " + c.Namespace)
	c.Run("kubectl create namespace " + c.Namespace)
	c.UntilSucceeds("the default service account exists", "kubectl get serviceaccount default")
}
