package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Route makes Services reachable from outside the cluster under a host name. The server keeps an HTTPRoute or an Ingress for it.
type Route struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// spec says which requests go where.
	Spec RouteSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// status says whether it is served.
	// +optional
	Status RouteStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// RouteList is a page of Routes.
type RouteList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// items are the Routes on this page.
	Items []Route `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// RouteSpec says which requests go to which Services.
type RouteSpec struct {
	// host is the DNS name. If it is left out, the server sets NAME-NAMESPACE.DOMAIN, and an update keeps the earlier one.
	// +optional
	Host string `json:"host,omitempty" protobuf:"bytes,1,opt,name=host"`
	// subdomain goes before the server's domain to form the host name, if host is empty.
	// +optional
	Subdomain string `json:"subdomain,omitempty" protobuf:"bytes,8,opt,name=subdomain"`
	// path limits the Route to the requests at and below this path.
	// +optional
	Path string `json:"path,omitempty" protobuf:"bytes,2,opt,name=path"`
	// to is the Service that gets the requests.
	To RouteTargetReference `json:"to" protobuf:"bytes,3,opt,name=to"`
	// alternateBackends are up to three more Services, which share the requests by weight.
	// +optional
	// +listType=atomic
	AlternateBackends []RouteTargetReference `json:"alternateBackends,omitempty" protobuf:"bytes,4,rep,name=alternateBackends"`
	// port chooses among the Services' ports. The default is the first.
	// +optional
	Port *RoutePort `json:"port,omitempty" protobuf:"bytes,5,opt,name=port"`
	// tls turns on HTTPS.
	// +optional
	TLS *TLSConfig `json:"tls,omitempty" protobuf:"bytes,6,opt,name=tls"`
	// wildcardPolicy is None, the default, or Subdomain, which lets any name stand for the first label of the host.
	// +optional
	WildcardPolicy WildcardPolicyType `json:"wildcardPolicy,omitempty" protobuf:"bytes,7,opt,name=wildcardPolicy,casttype=WildcardPolicyType"`
	// httpHeaders changes the headers of requests and responses.
	// +optional
	HTTPHeaders *RouteHTTPHeaders `json:"httpHeaders,omitempty" protobuf:"bytes,9,opt,name=httpHeaders"`
}

// WildcardPolicyType says whether a Route serves more than its own host.
type WildcardPolicyType string

// The wildcard policies.
const (
	WildcardPolicyNone      WildcardPolicyType = "None"
	WildcardPolicySubdomain WildcardPolicyType = "Subdomain"
)

// RouteTargetReference names a Service, and its share of the requests.
type RouteTargetReference struct {
	// kind is Service, the default.
	// +optional
	Kind string `json:"kind" protobuf:"bytes,1,opt,name=kind"`
	// name is the Service's name.
	Name string `json:"name" protobuf:"bytes,2,opt,name=name"`
	// weight is from 0 to 256, and by default 100. A Service gets its weight divided by the sum of all weights.
	// +optional
	Weight *int32 `json:"weight" protobuf:"varint,3,opt,name=weight"`
}

// RoutePort chooses a port.
type RoutePort struct {
	// targetPort is the number of the pods' port, or the name of the Service's port.
	TargetPort intstr.IntOrString `json:"targetPort" protobuf:"bytes,1,opt,name=targetPort"`
}

// TLSConfig says where TLS ends, and with which certificate.
type TLSConfig struct {
	// termination is edge, reencrypt or passthrough. The default is edge.
	// +optional
	Termination TLSTerminationType `json:"termination" protobuf:"bytes,1,opt,name=termination,casttype=TLSTerminationType"`
	// certificate is the serving certificate, in PEM.
	// +optional
	Certificate string `json:"certificate,omitempty" protobuf:"bytes,2,opt,name=certificate"`
	// key is the certificate's private key, in PEM. Whoever may read the Route can read it.
	// +optional
	Key string `json:"key,omitempty" protobuf:"bytes,3,opt,name=key"`
	// caCertificate has the intermediate certificates, in PEM.
	// +optional
	CACertificate string `json:"caCertificate,omitempty" protobuf:"bytes,4,opt,name=caCertificate"`
	// destinationCACertificate is the CA of the pods' certificates, in PEM, for reencrypt.
	// +optional
	DestinationCACertificate string `json:"destinationCACertificate,omitempty" protobuf:"bytes,5,opt,name=destinationCACertificate"`
	// insecureEdgeTerminationPolicy says what happens to plain HTTP: Allow, Redirect or None, the default.
	// +optional
	InsecureEdgeTerminationPolicy InsecureEdgeTerminationPolicyType `json:"insecureEdgeTerminationPolicy,omitempty" protobuf:"bytes,6,opt,name=insecureEdgeTerminationPolicy,casttype=InsecureEdgeTerminationPolicyType"`
	// externalCertificate names a Secret of type kubernetes.io/tls, instead of certificate and key.
	// +optional
	ExternalCertificate *LocalObjectReference `json:"externalCertificate,omitempty" protobuf:"bytes,7,opt,name=externalCertificate"`
}

// TLSTerminationType says where TLS ends.
type TLSTerminationType string

// With edge, the pods get plain HTTP. With reencrypt, they get a second TLS connection, and with passthrough, that of the client.
const (
	TLSTerminationEdge        TLSTerminationType = "edge"
	TLSTerminationReencrypt   TLSTerminationType = "reencrypt"
	TLSTerminationPassthrough TLSTerminationType = "passthrough"
)

// InsecureEdgeTerminationPolicyType says what a Route with TLS does with plain HTTP.
type InsecureEdgeTerminationPolicyType string

// The policies for plain HTTP.
const (
	InsecureEdgeTerminationPolicyAllow    InsecureEdgeTerminationPolicyType = "Allow"
	InsecureEdgeTerminationPolicyNone     InsecureEdgeTerminationPolicyType = "None"
	InsecureEdgeTerminationPolicyRedirect InsecureEdgeTerminationPolicyType = "Redirect"
)

// LocalObjectReference names an object in the Route's namespace.
type LocalObjectReference struct {
	// name is the object's name.
	// +optional
	Name string `json:"name,omitempty" protobuf:"bytes,1,opt,name=name"`
}

// RouteHTTPHeaders changes headers.
type RouteHTTPHeaders struct {
	// actions are the changes.
	// +optional
	Actions RouteHTTPHeaderActions `json:"actions,omitempty" protobuf:"bytes,1,opt,name=actions"`
}

// RouteHTTPHeaderActions has up to 20 changes for each direction.
type RouteHTTPHeaderActions struct {
	// response changes what the client gets.
	// +optional
	// +listType=atomic
	Response []RouteHTTPHeader `json:"response,omitempty" protobuf:"bytes,1,rep,name=response"`
	// request changes what the pods get.
	// +optional
	// +listType=atomic
	Request []RouteHTTPHeader `json:"request,omitempty" protobuf:"bytes,2,rep,name=request"`
}

// RouteHTTPHeader changes one header.
type RouteHTTPHeader struct {
	// name is the header's name.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// action sets or deletes it.
	Action RouteHTTPHeaderActionUnion `json:"action" protobuf:"bytes,2,opt,name=action"`
}

// RouteHTTPHeaderActionUnion sets or deletes a header.
type RouteHTTPHeaderActionUnion struct {
	// type is Set or Delete.
	Type RouteHTTPHeaderActionType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=RouteHTTPHeaderActionType"`
	// set is required for the type Set.
	// +optional
	Set *RouteSetHTTPHeader `json:"set,omitempty" protobuf:"bytes,2,opt,name=set"`
}

// RouteHTTPHeaderActionType says what happens to a header.
type RouteHTTPHeaderActionType string

// The actions on a header.
const (
	Set    RouteHTTPHeaderActionType = "Set"
	Delete RouteHTTPHeaderActionType = "Delete"
)

// RouteSetHTTPHeader has a header's new value.
type RouteSetHTTPHeader struct {
	// value replaces whatever the header had.
	Value string `json:"value" protobuf:"bytes,1,opt,name=value"`
}

// RouteStatus says whether a Route is served.
type RouteStatus struct {
	// ingress has one entry, once the server has looked at the Route.
	// +optional
	// +listType=atomic
	Ingress []RouteIngress `json:"ingress,omitempty" protobuf:"bytes,1,rep,name=ingress"`
}

// RouteIngress says where and whether a Route is served.
type RouteIngress struct {
	// host is the DNS name under which it is served.
	// +optional
	Host string `json:"host,omitempty" protobuf:"bytes,1,opt,name=host"`
	// routerName is the name of the Gateway or the IngressClass.
	// +optional
	RouterName string `json:"routerName,omitempty" protobuf:"bytes,2,opt,name=routerName"`
	// conditions has the condition Admitted.
	// +optional
	// +listType=atomic
	Conditions []RouteIngressCondition `json:"conditions,omitempty" protobuf:"bytes,3,rep,name=conditions"`
	// wildcardPolicy is that of the spec.
	// +optional
	WildcardPolicy WildcardPolicyType `json:"wildcardPolicy,omitempty" protobuf:"bytes,4,opt,name=wildcardPolicy,casttype=WildcardPolicyType"`
	// routerCanonicalHostname is the host name of the load balancer, if it has one.
	// +optional
	RouterCanonicalHostname string `json:"routerCanonicalHostname,omitempty" protobuf:"bytes,5,opt,name=routerCanonicalHostname"`
}

// RouteIngressCondition is one fact about a Route.
type RouteIngressCondition struct {
	// type is Admitted.
	Type RouteIngressConditionType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=RouteIngressConditionType"`
	// status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status" protobuf:"bytes,2,opt,name=status,casttype=k8s.io/api/core/v1.ConditionStatus"`
	// reason is the cause in one word.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,3,opt,name=reason"`
	// message is the cause in a sentence.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,4,opt,name=message"`
	// lastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty" protobuf:"bytes,5,opt,name=lastTransitionTime"`
}

// RouteIngressConditionType names a condition.
type RouteIngressConditionType string

// RouteAdmitted is True while the Route's requests reach its Services as the spec says.
const RouteAdmitted RouteIngressConditionType = "Admitted"
