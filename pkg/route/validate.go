package route

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// docs/limits.md states these.
const (
	// maxNameLength leaves room for the suffixes of the objects that are made for a Route.
	maxNameLength  = 240
	maxSpecBytes   = 256 << 10
	maxAlternates  = 3
	maxWeight      = 256
	maxHeaders     = 20
	maxPathLength  = 1024
	maxValueLength = 4096
)

var (
	terminations      = []routev1.TLSTerminationType{routev1.TLSTerminationEdge, routev1.TLSTerminationReencrypt, routev1.TLSTerminationPassthrough}
	plainHTTPPolicies = []routev1.InsecureEdgeTerminationPolicyType{
		routev1.InsecureEdgeTerminationPolicyAllow, routev1.InsecureEdgeTerminationPolicyNone, routev1.InsecureEdgeTerminationPolicyRedirect,
	}
)

// Validate takes a Route that has its defaults. No error repeats a key.
func Validate(r *routev1.Route) field.ErrorList {
	spec := field.NewPath("spec")
	switch {
	case r.Spec.Size() > maxSpecBytes:
		return field.ErrorList{field.TooLong(spec, "", maxSpecBytes)}
	case len(r.Spec.AlternateBackends) > maxAlternates:
		return field.ErrorList{field.TooMany(spec.Child("alternateBackends"), len(r.Spec.AlternateBackends), maxAlternates)}
	}
	errs := apivalidation.ValidateObjectMeta(&r.ObjectMeta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if len(r.Name) > maxNameLength {
		errs = append(errs, field.TooLong(field.NewPath("metadata", "name"), "", maxNameLength))
	}
	if port := r.Spec.Port; port != nil && port.TargetPort.StrVal == "" {
		errs = append(errs, invalid(spec.Child("port", "targetPort"), port.TargetPort.String(), utilvalidation.IsValidPortNum(int(port.TargetPort.IntVal)))...)
	}
	if r.Spec.TLS != nil {
		errs = append(errs, validateTLS(&r.Spec, spec)...)
	}
	if headers := r.Spec.HTTPHeaders; headers != nil {
		actions := spec.Child("httpHeaders", "actions")
		errs = slices.Concat(errs, validateHeaders(headers.Actions.Request, actions.Child("request")), validateHeaders(headers.Actions.Response, actions.Child("response")))
	}
	return slices.Concat(errs, validateAddress(&r.Spec, spec), validateTargets(r))
}

func invalid(path *field.Path, value string, reasons []string) (errs field.ErrorList) {
	for _, reason := range reasons {
		errs = append(errs, field.Invalid(path, value, reason))
	}
	return errs
}

func validateHost(host string) []string {
	if len(utilvalidation.IsDNS1123Subdomain(host)) > 0 || net.ParseIP(host) != nil {
		return []string{"must be a DNS name in lower case"}
	}
	for label := range strings.SplitSeq(host, ".") {
		if len(label) > utilvalidation.DNS1123LabelMaxLength {
			return []string{"each part must have at most 63 characters"}
		}
	}
	return nil
}

func validateAddress(spec *routev1.RouteSpec, path *field.Path) (errs field.ErrorList) {
	if spec.Host != "" {
		errs = invalid(path.Child("host"), spec.Host, validateHost(spec.Host))
	}
	if spec.Subdomain != "" {
		errs = append(errs, invalid(path.Child("subdomain"), spec.Subdomain, validateHost(spec.Subdomain))...)
	}
	switch {
	case len(spec.Path) > maxPathLength:
		errs = append(errs, field.TooLong(path.Child("path"), "", maxPathLength))
	case spec.Path != "" && (spec.Path[0] != '/' || strings.ContainsFunc(spec.Path, func(r rune) bool { return r <= ' ' || r == '#' })):
		errs = append(errs, field.Invalid(path.Child("path"), spec.Path, "must start with / and have neither spaces nor #"))
	}
	switch policies := []routev1.WildcardPolicyType{routev1.WildcardPolicyNone, routev1.WildcardPolicySubdomain}; {
	case !slices.Contains(policies, spec.WildcardPolicy):
		errs = append(errs, field.NotSupported(path.Child("wildcardPolicy"), spec.WildcardPolicy, policies))
	case spec.WildcardPolicy == routev1.WildcardPolicySubdomain && strings.Count(spec.Host, ".") < 2:
		errs = append(errs, field.Invalid(path.Child("host"), spec.Host, "a wildcard Route needs a host of at least three parts, such as any.example.com"))
	}
	return errs
}

func validateTargets(r *routev1.Route) (errs field.ErrorList) {
	seen := sets.New[string]()
	for i, target := range Targets(r) {
		path := targetPath(i)
		switch {
		case target.Name == "":
			errs = append(errs, field.Required(path.Child("name"), ""))
		case seen.Has(target.Name):
			errs = append(errs, field.Duplicate(path.Child("name"), target.Name))
		default:
			errs = append(errs, invalid(path.Child("name"), target.Name, utilvalidation.IsDNS1123Label(target.Name))...)
		}
		if seen.Insert(target.Name); target.Kind != "Service" {
			errs = append(errs, field.NotSupported(path.Child("kind"), target.Kind, []string{"Service"}))
		}
		if *target.Weight < 0 || *target.Weight > maxWeight {
			errs = append(errs, field.Invalid(path.Child("weight"), *target.Weight, utilvalidation.InclusiveRangeError(0, maxWeight)))
		}
	}
	return errs
}

func validateTLS(spec *routev1.RouteSpec, specPath *field.Path) (errs field.ErrorList) {
	config, path := spec.TLS, specPath.Child("tls")
	forbid := func(set bool, path *field.Path, why string) {
		if set {
			errs = append(errs, field.Forbidden(path, why))
		}
	}
	if !slices.Contains(terminations, config.Termination) {
		errs = append(errs, field.NotSupported(path.Child("termination"), config.Termination, terminations))
	}
	if policy := config.InsecureEdgeTerminationPolicy; policy != "" && !slices.Contains(plainHTTPPolicies, policy) {
		errs = append(errs, field.NotSupported(path.Child("insecureEdgeTerminationPolicy"), policy, plainHTTPPolicies))
	}
	if config.ExternalCertificate != nil {
		errs = append(errs, invalid(path.Child("externalCertificate", "name"), config.ExternalCertificate.Name, utilvalidation.IsDNS1123Subdomain(config.ExternalCertificate.Name))...)
		forbid(config.Certificate != "", path.Child("certificate"), "may not be set beside externalCertificate")
	}
	forbid(config.DestinationCACertificate != "" && config.Termination != routev1.TLSTerminationReencrypt, path.Child("destinationCACertificate"), "only reencrypt uses it")
	if config.Termination == routev1.TLSTerminationPassthrough {
		const why = "with passthrough, only the pods decrypt requests"
		forbid(spec.Path != "", specPath.Child("path"), why)
		forbid(spec.HTTPHeaders != nil, specPath.Child("httpHeaders"), why)
		forbid(config.Certificate+config.Key+config.CACertificate != "" || config.ExternalCertificate != nil, path.Child("certificate"), why)
		forbid(config.InsecureEdgeTerminationPolicy == routev1.InsecureEdgeTerminationPolicyAllow, path.Child("insecureEdgeTerminationPolicy"), "passthrough cannot allow plain HTTP")
	}
	return errs
}

func validateHeaders(headers []routev1.RouteHTTPHeader, listPath *field.Path) (errs field.ErrorList) {
	if len(headers) > maxHeaders {
		return field.ErrorList{field.TooMany(listPath, len(headers), maxHeaders)}
	}
	seen := sets.New[string]()
	for i, header := range headers {
		path, action := listPath.Index(i), header.Action
		if !httpguts.ValidHeaderFieldName(header.Name) {
			errs = append(errs, field.Invalid(path.Child("name"), header.Name, "must be the name of an HTTP header"))
		} else if seen.Has(strings.ToLower(header.Name)) {
			errs = append(errs, field.Duplicate(path.Child("name"), header.Name))
		}
		switch seen.Insert(strings.ToLower(header.Name)); {
		case action.Type != routev1.Set && action.Type != routev1.Delete:
			errs = append(errs, field.NotSupported(path.Child("action", "type"), action.Type, []routev1.RouteHTTPHeaderActionType{routev1.Set, routev1.Delete}))
		case (action.Type == routev1.Set) != (action.Set != nil):
			errs = append(errs, field.Invalid(path.Child("action", "set"), field.OmitValueType{}, "must be given if the type is Set, and only then"))
		case action.Set != nil && (action.Set.Value == "" || len(action.Set.Value) > maxValueLength || !httpguts.ValidHeaderFieldValue(action.Set.Value)):
			errs = append(errs, field.Invalid(path.Child("action", "set", "value"), field.OmitValueType{}, fmt.Sprintf("must be one line of 1 to %d bytes", maxValueLength)))
		}
	}
	return errs
}
