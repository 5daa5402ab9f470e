package traffic

// GRPCRoute is the Router for Gateway API's GRPCRoute. The plan's header is a key of a call's metadata there.
var GRPCRoute Router = &gatewayRouter{kind: "GRPCRoute", resource: "grpcroutes", aboveHeaders: []string{"method"}, matchAll: jsonObject{}}
