package migrate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

const sccRolePrefix = "system:openshift:scc:"

// sign is a pattern that shows a dependency on OpenShift, and what to do about it.
type sign struct {
	pattern *regexp.Regexp
	cause   Cause
	advice  string
}

// keySigns are for the keys of annotations and labels.
var keySigns = []sign{
	{regexp.MustCompile(`openshift\.io/serving-cert-secret-name$`), NeedsCertificate, "OpenShift issued the certificate in the Secret that it names; issue it another way"},
	{regexp.MustCompile(`openshift\.io/inject-(trusted-)?cabundle$`), NeedsCertificate, "OpenShift filled in a CA bundle here; fill it in another way"},
	{regexp.MustCompile(`^serviceaccounts\.openshift\.io/oauth-`), NeedsLogin, "it made the service account a client of OpenShift's login; register one with your identity provider"},
	{regexp.MustCompile(`^openshift\.io/required-scc$`), NeedsPrivileges, "the namespace's Pod Security level has to admit what that SCC did"},
	{regexp.MustCompile(`^route\.openshift\.io/termination$`), NeedsTLS, "only OpenShift's router reads it; add your ingress controller's annotation for that"},
}

// textSigns are for any text outside the metadata. Their notes never repeat it, since it may be secret.
var textSigns = []sign{
	{regexp.MustCompile(`^--?provider[= ]openshift$|^--?openshift-(sar|service-account|delegate-urls)\b|(openshift\d?/(origin-|ose-)?oauth-proxy|ose-oauth-proxy)`), NeedsLogin,
		"this OAuth proxy logs users in at OpenShift; put a proxy for your identity provider in its place"},
	{regexp.MustCompile(`^openshift-service-ca\.crt$|serviceaccount/service-ca\.crt`), NeedsCertificate, "only OpenShift provides its service CA; mount the CA of your own certificates"},
	{regexp.MustCompile(`image-registry\.openshift-image-registry\.svc|docker-registry\.default\.svc|default-route-openshift-image-registry\.`), NeedsImage, "it names OpenShift's own registry"},
	{regexp.MustCompile(`^` + sccRolePrefix + `|^securitycontextconstraints$`), NeedsPrivileges, "it grants an SCC; the namespace's Pod Security level has to admit those pods instead"},
}

var (
	routerSelector = regexp.MustCompile(`network\.openshift\.io/|^openshift-`)
	chartValue     = regexp.MustCompile(`\{\{[^}]*\.(Values|Release|Chart)\.`)
	// imageField matches the fields that setImage has already reported on.
	imageField = regexp.MustCompile(`\.(image|dockerImageRepository|(from|to)\.name)$`)
)

// reportDependencies names what only OpenShift fills in. The cluster accepts all of it, so it would fail only at run time.
func (im *importer) reportDependencies(o Object) {
	for _, path := range [][]string{{"metadata", "annotations"}, {"metadata", "labels"}, {"spec", "template", "metadata", "annotations"}} {
		for _, key := range slices.Sorted(maps.Keys(o.at(path...))) {
			for _, sign := range keySigns {
				if sign.pattern.MatchString(key) {
					im.supply(sign.cause, o, join(strings.Join(path, "."), key), "%s", sign.advice)
				}
			}
		}
	}
	im.reportRouterAnnotations(o)
	content := maps.Clone(o.fields)
	delete(content, "metadata")
	reported := sets.New[string]()
	pod, _ := o.podSpec()
	hasImages := pod != nil || o.is("ImageStream")
	eachText(map[string]any(content), "", func(path, text string) {
		if !o.charted && strings.Contains(text, "{{") && chartValue.MatchString(text) {
			im.supply(Unrendered, o, path, "%v", ErrUnrendered)
		}
		// All signs have one of these words, and the patterns are slow on a large ConfigMap.
		if !slices.ContainsFunc([]string{"openshift", "oauth-proxy", "service-ca", "docker-registry", "securitycontext"}, func(word string) bool { return strings.Contains(text, word) }) {
			return
		}
		for _, sign := range textSigns {
			if sign.pattern.MatchString(text) && !reported.Has(sign.advice) && (sign.cause != NeedsImage || !hasImages || !imageField.MatchString(path)) {
				reported.Insert(sign.advice)
				im.supply(sign.cause, o, path, "%s", sign.advice)
			}
		}
	})
	if o.kind() == "NetworkPolicy" {
		im.reportPeers(o)
	}
}

// reportRouterAnnotations is for a Route that is kept, and for an Ingress, on which OpenShift's router reads them too.
func (im *importer) reportRouterAnnotations(o Object) {
	annotations := o.at("metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch field := join("metadata.annotations", key); {
		case o.is("Route") && (im.inServer || key == route.HSTSAnnotation || key == route.RewriteAnnotation):
			// The server says at the apply what it cannot serve. That depends on its settings.
		case route.Protects(key, annotations.text(key)):
			im.supply(NeedsProtection, o, field, "it protects the application, and only OpenShift's router reads it; set it in your gateway or ingress controller")
		case key == route.RewriteAnnotation:
			im.supply(NeedsRouting, o, field, "an Ingress cannot rewrite paths; add your ingress controller's annotation for that")
		}
	}
}

func (im *importer) reportPeers(policy Object) {
	for _, direction := range [][2]string{{"ingress", "from"}, {"egress", "to"}} {
		for i, rule := range policy.at("spec").each(direction[0]) {
			for j, peer := range rule.each(direction[1]) {
				selector := peer.at("namespaceSelector")
				words := slices.Collect(maps.Keys(selector.at("matchLabels")))
				eachText(map[string]any(selector), "", func(_, text string) { words = append(words, text) })
				if slices.ContainsFunc(words, routerSelector.MatchString) {
					im.supply(NeedsNetworkPolicy, policy, fmt.Sprintf("spec.%s[%d].%s[%d]", direction[0], i, direction[1], j),
						"it admits OpenShift's router, monitoring or DNS, and not this cluster's; select the namespace of yours")
				}
			}
		}
	}
}
