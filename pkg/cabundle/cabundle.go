// Package cabundle gathers the CAs by which servers outside the cluster are verified.
package cabundle

import (
	"crypto/x509"

	certutil "k8s.io/client-go/util/cert"
)

// SystemAnd returns the system's CAs, and those of a file unless its name is empty.
func SystemAnd(file string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil || file == "" {
		return roots, err
	}
	extra, err := certutil.CertsFromFile(file)
	for _, ca := range extra {
		roots.AddCert(ca)
	}
	return roots, err
}
