package migrate

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// imageParts takes the host, the namespace, the stream and the tag.
	imageParts = regexp.MustCompile(`^([^/]+)/([^/]+)/([^:@]+)(:[^@]+|@.+)?$`)
	// internalHost matches the names that OpenShift's own registry has had inside its cluster.
	internalHost = regexp.MustCompile(`^(image-registry\.openshift-image-registry|docker-registry\.default)([.:]|$)|^172\.30\.[0-9.]+:5000$`)
	// externalHost matches the usual hosts of its Route: generated ones, those in a cluster's domain "apps", and those of hosted OpenShift.
	externalHost = regexp.MustCompile(`^[^.]*(-openshift-image-registry|docker-registry-default)\.|^((image|docker|openshift)-)?registry\.(apps\.|.*\.openshiftapps\.com|(pro|starter)-.*\.openshift\.com)`)
)

// inOldRegistry returns the image's host, namespace, stream and tag if it is in OpenShift's own registry, and else nil.
func (im *importer) inOldRegistry(image string) []string {
	match := imageParts.FindStringSubmatch(image)
	if match == nil {
		return nil
	}
	host := strings.TrimSuffix(match[1], ":443")
	if internalHost.MatchString(host) || (externalHost.MatchString(host) || im.registryHosts.Has(host)) && !im.isNewRegistry(match[1]) {
		return match[1:]
	}
	return nil
}

// isNewRegistry reports whether the user has named this host as a place to which images move.
func (im *importer) isNewRegistry(host string) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(im.Rewrites)), slices.Collect(maps.Values(im.Sources))), func(place string) bool {
		return strings.HasPrefix(place+"/", host+"/")
	})
}

// registryHostOf returns the external host of OpenShift's registry, if the object tells it.
func registryHostOf(o Object) (host string) {
	switch service := o.at("spec", "to").text("name"); {
	case o.is("ImageStream"):
		host, _, _ = strings.Cut(o.at("status").text("publicDockerImageRepository"), "/")
	case o.is("Route") && slices.Contains([]string{"openshift-image-registry/image-registry", "default/docker-registry"}, o.namespace()+"/"+service):
		host = o.at("spec").text("host")
	}
	return strings.TrimSuffix(host, ":443")
}
