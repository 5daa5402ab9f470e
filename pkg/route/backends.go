package route

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
)

// backend is a port of a Service, and its share of the requests.
type backend struct {
	service string
	weight  int32
	// port lacks its name or its number if it was taken from the Route.
	port corev1.ServicePort
}

// Targets lists spec.to and the alternate backends.
func Targets(r *routev1.Route) []routev1.RouteTargetReference {
	return append([]routev1.RouteTargetReference{r.Spec.To}, r.Spec.AlternateBackends...)
}

// backends leaves out those whose port is unknown. It returns none if no requests could be sent anywhere.
func (c *converter) backends() (found []backend) {
	wanted := false
	for i, target := range Targets(c.route) {
		if target.Name == "" {
			continue
		}
		port, err := c.portOf(target.Name)
		if wanted = wanted || *target.Weight > 0; err == nil {
			found = append(found, backend{target.Name, max(*target.Weight, 0), port})
		} else if *target.Weight > 0 {
			c.note(MissingBackend, targetPath(i).String(), "%v", err)
		}
	}
	if !wanted {
		c.note(MissingBackend, "spec.to", "no Service has a weight above 0")
	}
	if !slices.ContainsFunc(found, func(b backend) bool { return b.weight > 0 }) {
		return nil
	}
	return found
}

func targetPath(index int) *field.Path {
	if index == 0 {
		return field.NewPath("spec", "to")
	}
	return field.NewPath("spec", "alternateBackends").Index(index - 1)
}

// portOf finds the Service's port for the Route's target port. A Route names a port of the pods, and an Ingress one of the Service.
func (c *converter) portOf(name string) (corev1.ServicePort, error) {
	var ports []corev1.ServicePort
	service := c.Service(name)
	if service != nil {
		ports = slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(port corev1.ServicePort) bool {
			return cmp.Or(port.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP
		})
	}
	switch {
	case service == nil && !c.Partial:
		return corev1.ServicePort{}, fmt.Errorf("the Service %s does not exist", name)
	case service != nil && service.Spec.Type == corev1.ServiceTypeExternalName:
		return corev1.ServicePort{}, fmt.Errorf("the Service %s is of the type ExternalName, which has no endpoints", name)
	case c.route.Spec.Port == nil && len(ports) == 0:
		return corev1.ServicePort{}, fmt.Errorf("the Route names no port, and none is known of the Service %s", name)
	case c.route.Spec.Port == nil:
		if len(ports) > 1 {
			c.note(Caution, "spec.port", "it names none, so the first port of the Service %s is used", name)
		}
		return ports[0], nil
	}
	wanted := intstr.Parse(c.route.Spec.Port.TargetPort.String())
	if port, found := matchPort(ports, wanted); found {
		return port, nil
	}
	if at := slices.IndexFunc(ports, func(port corev1.ServicePort) bool { return port.Port == wanted.IntVal }); at >= 0 && c.Partial {
		return ports[at], nil
	}
	if !c.Partial || wanted.Type == intstr.String && c.Gateway.Name != "" {
		return corev1.ServicePort{}, fmt.Errorf("the Service %s is not known to have a port with the name or the targetPort %s", name, &wanted)
	}
	c.note(Caution, "spec.port", "the input has no Service %s with the port %s; check that it is a port of the Service", name, &wanted)
	return corev1.ServicePort{Name: wanted.StrVal, Port: wanted.IntVal}, nil
}

func matchPort(ports []corev1.ServicePort, wanted intstr.IntOrString) (corev1.ServicePort, bool) {
	target := func(port corev1.ServicePort) intstr.IntOrString {
		return cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
	}
	// Only the pods know the number behind a named targetPort.
	mayHaveNumber := func(port corev1.ServicePort) bool {
		return target(port).Type == intstr.String && wanted.Type == intstr.Int
	}
	hasNumber := func(port corev1.ServicePort) bool { return port.Port == wanted.IntVal }
	for _, matches := range []func(corev1.ServicePort) bool{
		func(port corev1.ServicePort) bool { return port.Name == wanted.String() },
		func(port corev1.ServicePort) bool { return target(port) == wanted },
		func(port corev1.ServicePort) bool { return mayHaveNumber(port) && hasNumber(port) },
		// A guess must not publish a port such as that of metrics, so it takes only the one that a Route without a port gets.
		func(port corev1.ServicePort) bool {
			return port == ports[0] && mayHaveNumber(port) && !slices.ContainsFunc(ports[1:], mayHaveNumber) && !slices.ContainsFunc(ports, hasNumber)
		},
	} {
		if at := slices.IndexFunc(ports, matches); at >= 0 {
			return ports[at], true
		}
	}
	return corev1.ServicePort{}, false
}
