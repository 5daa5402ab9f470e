package harness

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	routeclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/route/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// Admitted waits until a Route's condition has this status and reason, such as "True" or "False NoHost". It returns the message.
func (c *Case) Admitted(name, want string) string {
	c.Helper()
	var last routev1.RouteIngressCondition
	defer func() {
		if c.Failed() {
			c.Logf("the condition of the Route %s: %+v", name, last)
		}
	}()
	c.Until("the Route "+name+" is Admitted="+want, func() bool {
		found, err := routeclient.NewForConfigOrDie(c.Config).RouteV1().Routes(c.Namespace).Get(c.Context(), name, metav1.GetOptions{})
		c.Must(err)
		last = route.Admitted(found)
		return strings.TrimSpace(string(last.Status)+" "+last.Reason) == want
	})
	return last.Message
}

// ApplyRoute takes the fields of the spec, and annotations as NAME: VALUE without the router's prefix. It returns what kubectl prints.
func (c *Case) ApplyRoute(name, spec string, annotations ...string) string {
	c.Helper()
	var prefixed []string
	for _, annotation := range annotations {
		prefixed = append(prefixed, route.RouterPrefix+annotation)
	}
	return c.Feed("kubectl apply -f -", fmt.Sprintf("---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: %s, annotations: {%s}}, spec: {%s}}", name, strings.Join(prefixed, ", "), spec))
}
