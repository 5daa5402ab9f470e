package traffic

import (
	"encoding/json"
)

// HTTPRoute is the Router for Gateway API's HTTPRoute.
var HTTPRoute Router = &gatewayRouter{
	kind: "HTTPRoute", resource: "httproutes",
	aboveHeaders: []string{"path", "method"},
	// This is the API's default. If we left it out, the stored rules would differ from those that we wrote.
	matchAll: jsonObject{"path": json.RawMessage(`{"type":"PathPrefix","value":"/"}`)},
}
