package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	policycontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// permission is a right that the server cannot do without.
type permission struct {
	verbs, group, resource, name string
	// local limits the permission to the server's own namespace.
	local bool
}

// permissions are checked at start. Those for traffic, copies and preflights are not listed: the server can run
// without them, and a config that needs a missing one reports it in a condition.
var permissions = []permission{
	{verbs: "get list watch create update delete", resource: "replicationcontrollers"},
	{verbs: "get list watch create patch delete", resource: "pods"},
	{verbs: "get", resource: "pods/log"},
	{verbs: "list watch create patch", resource: "events"},
	{verbs: "get list watch", resource: "secrets"},
	{verbs: "get list watch", resource: "configmaps"},
	{verbs: "get list watch", resource: "namespaces"},
	{verbs: "get list watch create", resource: "serviceaccounts"},
	{verbs: "list watch", resource: "services"},
	{verbs: "list watch", resource: "resourcequotas"},
	{verbs: "update", resource: "resourcequotas/status"},
	{verbs: "update", resource: "replicationcontrollers/finalizers"},
	{verbs: "update", group: appsv1.GroupName, resource: "deploymentconfigs"},
	{verbs: "update", group: appsv1.GroupName, resource: "deploymentconfigs/finalizers"},
	{verbs: "get create", group: rbacv1.GroupName, resource: "rolebindings", name: executor.DeployerRole},
	{verbs: "bind", group: rbacv1.GroupName, resource: "clusterroles", name: executor.DeployerRole},
	{verbs: "get patch delete", group: handover.APIServices.Group, resource: "apiservices", name: handover.APIServiceName},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "mutatingwebhookconfigurations"},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "validatingwebhookconfigurations"},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "mutatingadmissionpolicies"},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "mutatingadmissionpolicybindings"},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "validatingadmissionpolicies"},
	{verbs: "list watch", group: admissionregistrationv1.GroupName, resource: "validatingadmissionpolicybindings"},
	{verbs: "list watch", group: flowcontrolv1.GroupName, resource: "flowschemas"},
	{verbs: "list watch", group: flowcontrolv1.GroupName, resource: "prioritylevelconfigurations"},
	{verbs: "create", group: authenticationv1.GroupName, resource: "tokenreviews"},
	{verbs: "create", group: authorizationv1.GroupName, resource: "subjectaccessreviews"},
	{verbs: "list watch", group: policyv1.GroupName, resource: policyv1.ReleasePolicies.Resource},
	{verbs: "update", group: policyv1.GroupName, resource: policyv1.ReleasePolicies.Resource + "/status"},
	{verbs: "create patch", group: records.Definitions.Group, resource: records.Definitions.Resource, name: policycontroller.DefinitionName},
	{verbs: "create", resource: "podtemplates", local: true},
	{verbs: "create update", resource: "secrets", name: certificate.SecretName, local: true},
	{verbs: "get create update", group: coordinationv1.GroupName, resource: "leases", name: version.Component, local: true},

	// Every store needs these, to take over from another kind of store.
	{verbs: "get list watch create update patch delete", group: records.Resource.Group, resource: records.Resource.Resource},
	{verbs: "get patch", group: records.Definitions.Group, resource: records.Definitions.Resource, name: records.DefinitionName},
	{verbs: "get", group: "apps", resource: "deployments", name: defaultName, local: true},
	{verbs: "list", group: "apps", resource: "replicasets", local: true},
	{verbs: "patch", group: "apps", resource: "replicasets/scale", local: true},
}

// clusterStorePermissions are needed by the cluster store alone.
var clusterStorePermissions = []permission{
	{verbs: "create", group: records.Definitions.Group, resource: records.Definitions.Resource},
	{verbs: "get update", group: coordinationv1.GroupName, resource: "leases", name: handover.LockName, local: true},
	{verbs: "get", resource: "persistentvolumeclaims", name: defaultName, local: true},
}

// checkPermissions reports every missing permission. Otherwise an informer would wait for one forever, with no clear error.
func checkPermissions(ctx context.Context, host kubernetes.Interface, ownNamespace string, store handover.StoreKind) error {
	required := permissions
	if store == handover.Cluster {
		required = slices.Concat(permissions, clusterStorePermissions)
	}
	var (
		group   errgroup.Group
		lock    sync.Mutex
		missing []string
	)
	group.SetLimit(8)
	for _, needed := range required {
		for verb := range strings.FieldsSeq(needed.verbs) {
			asked := authorizationv1.ResourceAttributes{Verb: verb, Group: needed.group, Name: needed.name}
			asked.Resource, asked.Subresource, _ = strings.Cut(needed.resource, "/")
			what := verb + " " + schema.GroupResource{Group: needed.group, Resource: needed.resource}.String()
			if needed.local {
				asked.Namespace, what = ownNamespace, what+" in "+ownNamespace
			}
			group.Go(func() error {
				review, err := host.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
					&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}, metav1.CreateOptions{})
				if err == nil && !review.Status.Allowed {
					lock.Lock()
					defer lock.Unlock()
					missing = append(missing, what)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("asking the host for the server's permissions: %w", err)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the server's account lacks permissions that the chart's roles give it: %s", strings.Join(slices.Sorted(slices.Values(missing)), ", "))
	}
	return nil
}
