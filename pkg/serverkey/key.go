// Package serverkey holds the installation's secret key. The server uses it for HMACs of tenants' data,
// and to encrypt what not every reader of an object may see.
package serverkey

import (
	"context"
	"crypto/hmac"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// SecretName is the Secret in the server's namespace that holds the key.
	SecretName = "dc-apiserver-reload-key"
	keyField   = "key"
)

// Key is the key of an installation.
type Key []byte

// Digest returns the digest of a text, as 32 hexadecimal digits.
func (k Key) Digest(text string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Source returns the installation's key.
type Source func(context.Context) (Key, error)

// FromSecret reads the key from the server's namespace on first use, and makes one if there is none.
func FromSecret(secrets corev1client.SecretInterface) Source {
	var (
		lock sync.Mutex
		key  Key
	)
	return func(ctx context.Context) (_ Key, err error) {
		lock.Lock()
		defer lock.Unlock()
		if key == nil {
			key, err = read(ctx, secrets)
		}
		return key, err
	}
}

func read(ctx context.Context, secrets corev1client.SecretInterface) (Key, error) {
	secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Immutable: new(true), Data: map[string][]byte{keyField: []byte(cryptorand.Text())},
		}, metav1.CreateOptions{})
	}
	if err == nil && len(secret.Data[keyField]) == 0 {
		err = errors.New("it has no key; delete it to have a new one made")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", SecretName, err)
	}
	return secret.Data[keyField], nil
}
