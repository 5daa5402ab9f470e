package route

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// asStored adds what the host would, so that an object that is up to date compares as equal.
func asStored(object route.Object) (*unstructured.Unstructured, error) {
	switch object := object.(type) {
	case *corev1.Secret:
		object.Data = map[string][]byte{}
		for key, text := range object.StringData {
			object.Data[key] = []byte(text)
		}
		object.StringData = nil
	case *gatewayv1.HTTPRoute:
		setParentDefaults(object.Spec.ParentRefs)
		for i := range object.Spec.Rules[0].BackendRefs {
			setBackendDefaults(&object.Spec.Rules[0].BackendRefs[i].BackendRef)
		}
	case *gatewayv1.TLSRoute:
		setParentDefaults(object.Spec.ParentRefs)
		for i := range object.Spec.Rules[0].BackendRefs {
			setBackendDefaults(&object.Spec.Rules[0].BackendRefs[i])
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(content, "status")
	return &unstructured.Unstructured{Object: content}, err
}

func setParentDefaults(parents []gatewayv1.ParentReference) {
	for i := range parents {
		parents[i].Group, parents[i].Kind = new(gatewayv1.Group(gatewayv1.GroupName)), new(gatewayv1.Kind("Gateway"))
	}
}

func setBackendDefaults(ref *gatewayv1.BackendRef) {
	ref.Group, ref.Kind, ref.Weight = new(gatewayv1.Group("")), new(gatewayv1.Kind("Service")), cmp.Or(ref.Weight, new(int32(1)))
}
