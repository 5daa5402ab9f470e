package migrate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// legacyKinds are OpenShift's kinds that could be written with apiVersion v1, less those that are converted.
var legacyKinds = sets.New("Build", "BuildConfig", "Image", "ImageStream", "ImageStreamTag", "ImageStreamImage", "ImageStreamMapping", "ImageStreamImport",
	"ImageRepository", "Template", "TemplateInstance", "SecurityContextConstraints", "OAuthClient", "User", "Group", "Identity",
	"Policy", "PolicyBinding", "ClusterPolicy", "ClusterPolicyBinding", "ClusterResourceQuota", "EgressNetworkPolicy", "RoleBindingRestriction", "NetNamespace")

var convertedKinds = []string{"DeploymentConfig", "Route", "Project", "ProjectRequest", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

// perNamespace is what OpenShift or Kubernetes puts into every namespace.
var perNamespace = sets.New("ConfigMap/kube-root-ca.crt", "ConfigMap/openshift-service-ca.crt", "ServiceAccount/builder", "ServiceAccount/deployer",
	"RoleBinding/system:deployers", "RoleBinding/system:image-builders", "RoleBinding/system:image-pullers")

var generatedSecret = regexp.MustCompile(`-(token|dockercfg)-[a-z0-9]{5}$`)

// exported reports whether the object was read from a cluster rather than written by someone.
func (o Object) exported() bool {
	metadata := o.at("metadata")
	return metadata.has("uid") || metadata.has("resourceVersion") || metadata.has("creationTimestamp") || o.at("status").has("phase")
}

// unwanted says why an object does not go into the output, or is empty if it does.
func (im *importer) unwanted(o Object) string {
	if o.chartsOwn() {
		return ""
	}
	ownLabels, annotations := o.at("metadata", "labels"), o.at("metadata", "annotations")
	for _, owner := range o.at("metadata").each("ownerReferences") {
		if owner.flag("controller") && o.kind() != "PersistentVolumeClaim" && !o.is("DeploymentConfig") {
			return fmt.Sprintf("%s/%s makes it", owner.text("kind"), owner.text("name"))
		}
	}
	switch {
	case o.is("ImageStream") && im.KeepStreams, o.is("ImageStreamTag") && im.KeepStreams && !o.exported():
		return ""
	case o.is("Template") && im.served.Has(templatev1.GroupName), o.ofOpenShift() && o.group() != imagev1.GroupName && im.served.Has(o.group()) && o.group() != "":
		return ""
	case o.group() == "kustomize.config.k8s.io", o.group() == "" && o.kind() == "Kustomization":
		return "it is an input of Kustomize; import what 'kubectl kustomize' prints"
	case o.is("SecurityContextConstraints"):
		im.supply(NeedsPrivileges, o, "", "what it allowed or forbade its users now depends on the namespace's Pod Security level")
		return "only OpenShift has this kind"
	case o.is("EgressNetworkPolicy") || o.kind() == "EgressFirewall" && o.group() == "k8s.ovn.org":
		im.supply(NeedsNetworkPolicy, o, "", "it limited where the namespace's pods can connect to; write a NetworkPolicy for egress")
		return "only OpenShift has this kind"
	case o.is("ImageStream"):
		return "there are no image streams; its tags are followed to their sources"
	case o.is("BuildConfig"):
		output := o.at("spec", "output", "to").text("name")
		if output != "" {
			im.supply(NeedsBuild, o, "spec.output.to", "%s is built on OpenShift; build and push it elsewhere", output)
		}
		return "only OpenShift builds images"
	case slices.ContainsFunc(convertedKinds, o.is) && !perNamespace.Has(o.String()):
		return ""
	case o.ofOpenShift() && !perNamespace.Has(o.String()):
		return "only OpenShift has this kind"
	case o.is("ReplicationController") && (ownLabels.has(revision.ConfigLabel) || annotations.has(revision.ConfigAnnotation)):
		return "it is a revision, and its config makes a new one"
	case o.is("Pod") && (ownLabels.has(revision.HelperLabel) || annotations.has(revision.NameAnnotation) || annotations.has("openshift.io/build.name")):
		return "a rollout or a build made it"
	case o.is("Secret") && madeForAccount(o), o.is("Secret") && annotations.has("service.beta.openshift.io/originating-service-name"):
		return "the old cluster issued it"
	case o.kind() == "Event", o.kind() == "PodMetrics", perNamespace.Has(o.String()) && (o.exported() || o.kind() != "ServiceAccount"):
		return "the cluster makes its own"
	case o.is("Endpoints"):
		if service, found := im.find(o, "Service", o.namespace(), o.name()); found && len(service.at("spec", "selector")) > 0 {
			return "its Service makes it"
		}
	}
	return ""
}

func madeForAccount(secret Object) bool {
	annotations := secret.at("metadata", "annotations")
	if secret.text("type") == string(corev1.SecretTypeServiceAccountToken) {
		return secret.exported() || len(secret.at("data")) > 0
	}
	return annotations.has(corev1.ServiceAccountNameKey) || annotations.has("openshift.io/internal-registry-auth-token.service-account")
}

var assignedAnnotations = regexp.MustCompile(`^(kubectl\.kubernetes\.io/last-applied-configuration|deployment\.kubernetes\.io/revision|pv\.kubernetes\.io/.*|` +
	`volume\.(beta\.)?kubernetes\.io/(storage-provisioner|selected-node)|openshift\.io/(sa\.scc\..*|internal-registry-pull-secret-ref|image\.dockerRepositoryCheck)|dc-apiserver\.io/(reload-state|change|tag-images))$`)

// dropAssigned removes status and whatever else the old cluster filled in.
func (im *importer) dropAssigned(o Object) {
	const assigned = "the old cluster set it"
	metadata, spec, annotations := o.at("metadata"), o.at("spec"), o.at("metadata", "annotations")
	bound := o.exported() || annotations.has("pv.kubernetes.io/bind-completed")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if assignedAnnotations.MatchString(key) {
			im.drop(o, annotations, "metadata.annotations", assigned, key)
		}
	}
	switch {
	case o.is("ImageStream"):
		im.pinExportedTags(o)
	case o.is("Service") && spec.text("clusterIP") != corev1.ClusterIPNone:
		im.drop(o, spec, "spec", assigned, "clusterIP", "clusterIPs", "healthCheckNodePort")
	case o.is("PersistentVolumeClaim") && bound:
		if spec.has("volumeName") {
			im.supply(NeedsData, o, "", "the claim starts empty; copy its data over")
		}
		im.drop(o, spec, "spec", assigned, "volumeName")
	case o.kind() == "Job" && o.exported() && !spec.flag("manualSelector"):
		im.drop(o, spec, "spec", assigned, "selector")
		im.drop(o, spec.at("template", "metadata", "labels"), "spec.template.metadata.labels", assigned, "controller-uid", "batch.kubernetes.io/controller-uid")
	case o.is("ServiceAccount"):
		for _, list := range []string{"secrets", "imagePullSecrets"} {
			all := o.each(list)
			if kept := slices.DeleteFunc(slices.Clone(all), func(ref fields) bool { return generatedSecret.MatchString(ref.text("name")) }); len(kept) < len(all) {
				o.setEach(list, kept)
				im.add(LeftOut, o, list, "the Secrets that the old cluster issued")
			}
		}
	}
	if o.exported() {
		im.drop(o, metadata, "metadata", assigned, "finalizers", "generateName")
	}
	var dropped []string
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink", "managedFields", "ownerReferences"} {
		if metadata.has(key) {
			dropped = append(dropped, key)
		}
		delete(metadata, key)
	}
	if len(dropped) > 0 {
		im.add(LeftOut, o, "metadata", "%s, which the old cluster set", strings.Join(dropped, ", "))
	}
	im.drop(o, o.fields, "", assigned, "status")
}
