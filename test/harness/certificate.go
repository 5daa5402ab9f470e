package harness

import (
	"encoding/base64"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

// ServerName is what the server's certificate is made out to.
const ServerName = "dc-apiserver.dc-system.svc"

// PublishedCAs is the caBundle of the APIService, which is all that the host trusts.
func (c *Case) PublishedCAs() []byte {
	c.Helper()
	service, err := dynamic.NewForConfigOrDie(c.Config).Resource(handover.APIServices).Get(c.Context(), handover.APIServiceName, metav1.GetOptions{})
	c.Must(err)
	encoded, _, _ := unstructured.NestedString(service.Object, "spec", "caBundle")
	bundle, err := base64.StdEncoding.DecodeString(encoded)
	c.Must(err)
	return bundle
}
