package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// modernRole converts OpenShift's role, in which a rule without a group also covered DeploymentConfigs.
func (im *importer) modernRole(o Object) {
	im.setVersion(o, rbacv1.SchemeGroupVersion.String())
	var rules []fields
	for i, rule := range o.each("rules") {
		field, groups := fmt.Sprintf("rules[%d]", i), rule.texts("apiGroups")
		if rule.has("attributeRestrictions") {
			im.add(LeftOut, o, field, "RBAC has no attributeRestrictions, and without them the rule would grant more")
			continue
		}
		if len(groups) == 0 && !rule.has("nonResourceURLs") {
			groups = []string{""}
		}
		coversConfigs := slices.ContainsFunc(rule.texts("resources"), func(resource string) bool { return strings.HasPrefix(resource, "deploymentconfigs") })
		if coversConfigs && slices.Contains(groups, "") && !slices.Contains(groups, appsv1.GroupName) {
			groups = append(groups, appsv1.GroupName)
		}
		if !slices.Equal(groups, rule.texts("apiGroups")) {
			rule.setTexts("apiGroups", groups)
			im.add(Changed, o, field+".apiGroups", "they are now %q", groups)
		}
		rules = append(rules, rule)
	}
	o.setEach("rules", rules)
}

// modernBinding converts OpenShift's binding, where a role without a namespace is the cluster's.
func (im *importer) modernBinding(o Object) {
	im.setVersion(o, rbacv1.SchemeGroupVersion.String())
	role := o.at("roleRef")
	kind := cmp.Or(role.text("kind"), "ClusterRole")
	if role.text("namespace") != "" && o.kind() == "RoleBinding" {
		kind = "Role"
	}
	o.fields["roleRef"] = map[string]any{"apiGroup": rbacv1.GroupName, "kind": kind, "name": role.text("name")}
	if kind == "ClusterRole" && !strings.HasPrefix(role.text("name"), sccRolePrefix) && !slices.Contains([]string{"view", "edit", "admin", "cluster-admin"}, role.text("name")) {
		im.add(Warning, o, "roleRef", "the cluster has to have the ClusterRole %s", role.text("name"))
	}

	// The lists of names, where they are set, overrule the subjects.
	subjects := o.each("subjects")
	if len(o.texts("userNames"))+len(o.texts("groupNames")) > 0 {
		subjects = nil
	}
	for _, user := range o.texts("userNames") {
		subject := fields{"kind": rbacv1.UserKind, "name": user}
		if parts := strings.Split(user, ":"); len(parts) == 4 && strings.HasPrefix(user, "system:serviceaccount:") {
			subject = fields{"kind": rbacv1.ServiceAccountKind, "namespace": parts[2], "name": parts[3]}
		}
		subjects = append(subjects, subject)
	}
	for _, group := range o.texts("groupNames") {
		subjects = append(subjects, fields{"kind": rbacv1.GroupKind, "name": group})
	}
	for i, subject := range subjects {
		subject["kind"] = strings.TrimPrefix(subject.text("kind"), "System")
		if subject.text("kind") != rbacv1.ServiceAccountKind {
			subject["apiGroup"] = rbacv1.GroupName
		} else if o.kind() == "ClusterRoleBinding" && subject.text("namespace") == "" && im.Namespace == "" {
			im.supply(NeedsNamespace, o, fmt.Sprintf("subjects[%d].namespace", i), "a service account needs one here; give -n")
		}
	}
	o.setEach("subjects", subjects)
	delete(o.fields, "userNames")
	delete(o.fields, "groupNames")
	im.add(Changed, o, "", "its role and subjects are in RBAC's form")
}
