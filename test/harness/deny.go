package harness

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
)

// Deny has the cluster refuse updates or deletions of one object, with the message "frozen", until allow is called.
func (c *Case) Deny(group, resource, name string, operation admissionv1.Operation) (allow func()) {
	const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [%[2]q], apiVersions: [v1], resources: [%[3]s], resourceNames: [%[4]s], operations: [%[5]s]}]
  validations: [{expression: "false", message: frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`
	c.Feed("kubectl create -f -", fmt.Sprintf(policy, c.Namespace, group, resource, name, operation))
	probe := map[admissionv1.Operation]string{admissionv1.Update: "label %s %s probe=yes", admissionv1.Delete: "delete %s %s"}[operation]
	c.Until("the policy applies", func() bool {
		output, _ := c.Try(fmt.Sprintf("kubectl "+probe+" --dry-run=server", resource, name), "")
		return strings.Contains(output, "frozen")
	})
	return func() { c.Run("kubectl delete validatingadmissionpolicybinding " + c.Namespace) }
}
