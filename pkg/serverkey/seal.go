package serverkey

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Seal encrypts a text for an annotation. Open needs the same subject, so the result is useless on another object.
func (k Key) Seal(subject, text string) string {
	return base64.StdEncoding.EncodeToString(k.cipher().Seal(nil, nil, []byte(text), []byte(subject)))
}

// Open undoes Seal. It fails under another key or subject.
func (k Key) Open(subject, sealed string) (string, error) {
	encrypted, err := base64.StdEncoding.DecodeString(sealed)
	if err != nil {
		return "", err
	}
	text, err := k.cipher().Open(nil, nil, encrypted, []byte(subject))
	return string(text), err
}

// cipher uses a derived key, separate from that of the digests. Its calls fail only for invalid key sizes.
func (k Key) cipher() cipher.AEAD {
	derived, err := hkdf.Key(sha256.New, k, nil, "seal", 32)
	utilruntime.Must(err)
	block, err := aes.NewCipher(derived)
	utilruntime.Must(err)
	aead, err := cipher.NewGCMWithRandomNonce(block)
	utilruntime.Must(err)
	return aead
}
