package faults

import (
	"crypto/tls"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	certutil "k8s.io/client-go/util/cert"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

func TestCertificatesRenewWithNoFailedRequest(t *testing.T) {
	t.Parallel()
	r := start(t, "--certificate-lifetime=15s")
	served := sets.New[string]()
	secrets := r.Kube.CoreV1().Secrets(localcluster.Namespace)
	r.Until("the third certificate is served", func() bool {
		r.OK(r.Configs.List(r.Context(), metav1.ListOptions{}))
		// The host keeps its connections, so a new one shows what a restarted host would find.
		roots, err := certutil.NewPoolFromBytes(r.PublishedCAs())
		r.Must(err)
		connection, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", r.server.Port), &tls.Config{RootCAs: roots, ServerName: harness.ServerName})
		r.Must(err)
		defer connection.Close()
		return served.Insert(connection.ConnectionState().PeerCertificates[0].SerialNumber.String()).Len() > 3
	})
	r.OK(secrets.Get(r.Context(), certificate.SecretName, metav1.GetOptions{}))
}
