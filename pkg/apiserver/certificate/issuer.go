package certificate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	// SecretName is the Secret in the server's namespace that holds its certificates.
	SecretName = "dc-apiserver-certificates"
	// MinLifetime gives each step of a renewal enough time to reach every replica and the host.
	MinLifetime = 12 * time.Second

	bundleKey   = "ca.crt"
	nextCertKey = "next.crt"
	nextKeyKey  = "next.key"
	// clockSkew is how far a certificate is backdated, for hosts whose clock is behind.
	clockSkew = time.Hour
)

// Issuer keeps the serving certificates in a Secret that all replicas share. Each certificate has its own CA, whose
// key is discarded. The next certificate is issued some time before it is used, so that the host already trusts its CA.
type Issuer struct {
	Secrets  corev1client.SecretInterface
	Host     string
	Lifetime time.Duration
}

// secretData is the data of the Secret.
type secretData map[string][]byte

// renew creates or updates the Secret if a certificate is due, and returns its data.
func (i *Issuer) renew(ctx context.Context, now time.Time) (secretData, error) {
	secret, err := i.Secrets.Get(ctx, SecretName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Type: corev1.SecretTypeTLS}
	} else if err != nil {
		return nil, err
	}
	next, err := i.advance(secret.Data, now)
	if err != nil || maps.EqualFunc(next, secret.Data, bytes.Equal) {
		return next, err
	}
	secret.Data = next
	if missing {
		_, err = i.Secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = i.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return next, err
}

// advance issues the next certificate after a third of the lifetime, and starts serving it a sixth of the lifetime later.
func (i *Issuer) advance(stored secretData, now time.Time) (secretData, error) {
	m := secretData{}
	maps.Copy(m, stored)
	serving, next := i.age(m[corev1.TLSCertKey], m[corev1.TLSPrivateKeyKey], now), i.age(m[nextCertKey], m[nextKeyKey], now)
	if next >= 1 && serving >= 1.0/3 {
		if err := i.issueNext(m, now); err != nil {
			return nil, err
		}
		next = 0
	}
	if next < 1 && (next >= 1.0/6 || serving >= 1) {
		m[corev1.TLSCertKey], m[corev1.TLSPrivateKeyKey] = m[nextCertKey], m[nextKeyKey]
		delete(m, nextCertKey)
		delete(m, nextKeyKey)
	}
	return m, nil
}

// age is the fraction of its lifetime that a certificate has used. It is 1 for one that is missing or invalid.
func (i *Issuer) age(cert, key []byte, now time.Time) float64 {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil || pair.Leaf.VerifyHostname(i.Host) != nil {
		return 1
	}
	issued := pair.Leaf.NotBefore.Add(clockSkew)
	return now.Sub(issued).Seconds() / pair.Leaf.NotAfter.Sub(issued).Seconds()
}

func (i *Issuer) issueNext(m secretData, now time.Time) error {
	valid := x509.Certificate{NotBefore: now.Add(-clockSkew), NotAfter: now.Add(i.Lifetime), BasicConstraintsValid: true}
	caTemplate, leafTemplate := valid, valid
	caTemplate.Subject.CommonName, caTemplate.IsCA, caTemplate.KeyUsage = fmt.Sprintf("dc-apiserver-ca@%d", now.Unix()), true, x509.KeyUsageCertSign
	leafTemplate.Subject.CommonName, leafTemplate.DNSNames = "dc-apiserver", []string{i.Host}
	leafTemplate.KeyUsage, leafTemplate.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}

	ca, caKey, err := sign(&caTemplate, &caTemplate, nil)
	if err != nil {
		return err
	}
	leaf, key, err := sign(&leafTemplate, ca, caKey)
	if err != nil {
		return err
	}
	trusted, _ := certutil.ParseCertsPEM(m[bundleKey]) // A bundle that is missing or damaged starts anew.
	trusted = slices.DeleteFunc(trusted, func(old *x509.Certificate) bool { return old.NotAfter.Before(now) })
	var errs [3]error
	m[bundleKey], errs[0] = certutil.EncodeCertificates(append(trusted, ca)...)
	m[nextCertKey], errs[1] = certutil.EncodeCertificates(leaf)
	m[nextKeyKey], errs[2] = keyutil.MarshalPrivateKeyToPEM(key)
	return errors.Join(errs[:]...)
}

// sign generates a key and its certificate, which is self-signed if parentKey is nil.
func sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := x509.CreateCertificate(cryptorand.Reader, template, parent, key.Public(), cmp.Or(parentKey, key))
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(encoded)
	return cert, key, err
}
