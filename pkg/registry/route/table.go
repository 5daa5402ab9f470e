package route

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"k8s.io/utils/ptr"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

var table = base.Table[*routev1.Route]{Columns: base.Columns("Host/Port", "Path", "Services", "Port", "Termination", "Wildcard"), Cells: func(r *routev1.Route) []string {
	port, termination := "<all>", ""
	if r.Spec.Port != nil {
		port = r.Spec.Port.TargetPort.String()
	}
	if config := r.Spec.TLS; config != nil {
		termination = path.Join(string(config.Termination), string(config.InsecureEdgeTerminationPolicy))
	}
	return []string{hostCell(r), r.Spec.Path, servicesCell(r), port, termination, string(r.Spec.WildcardPolicy)}
}}

// hostCell has the reason instead, if the Route cannot be served under its host. Scripts read this column, so a passing cause does not replace it.
func hostCell(r *routev1.Route) string {
	host, admitted := r.Spec.Host, route.Admitted(r)
	if len(r.Status.Ingress) > 0 {
		host = cmp.Or(host, r.Status.Ingress[0].Host)
	}
	if admitted.Reason == route.HostAlreadyClaimed || route.Reason(admitted.Reason).Blocks() {
		return admitted.Reason
	}
	return host
}

func servicesCell(r *routev1.Route) string {
	var total int32
	for _, target := range route.Targets(r) {
		total += ptr.Deref(target.Weight, 0)
	}
	if len(r.Spec.AlternateBackends) == 0 && total > 0 {
		return r.Spec.To.Name
	}
	var shares []string
	for _, target := range route.Targets(r) {
		shares = append(shares, fmt.Sprintf("%s(%d%%)", target.Name, 100*ptr.Deref(target.Weight, 0)/max(total, 1)))
	}
	return strings.Join(shares, ",")
}
