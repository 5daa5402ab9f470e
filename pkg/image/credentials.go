package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	imagename "github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Keyring is the logins of some pull secrets, in their order.
type Keyring []login

type login struct {
	// scope is a registry, perhaps with a wildcard or the start of a repository's path.
	scope string
	auth  authn.AuthConfig
}

// ReadKeyring reads Secrets as the kubelet does, which passes over those that are missing or hold something else.
// Only their logins count: a tenant's credential helper is never run.
func ReadKeyring(ctx context.Context, secrets corev1client.SecretInterface, names []string) (Keyring, error) {
	var keyring Keyring
	for _, name := range names {
		secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, &Failure{Reason: Unavailable, Message: fmt.Sprintf("the Secret %s cannot be read: %v", name, err)}
		}
		keyring = append(keyring, loginsOf(secret)...)
	}
	return keyring, nil
}

func loginsOf(secret *corev1.Secret) Keyring {
	var file struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &file) != nil && json.Unmarshal(secret.Data[corev1.DockerConfigKey], &file.Auths) != nil {
		return nil
	}
	var keyring Keyring
	// In reverse order a longer path comes before its own start.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(file.Auths))) {
		scope := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		keyring = append(keyring, login{strings.TrimSuffix(strings.TrimSuffix(scope, "/v1"), "/v2"), file.Auths[key]})
	}
	return keyring
}

func (k Keyring) loginsFor(repository imagename.Repository) []authn.AuthConfig {
	var found []authn.AuthConfig
	for _, candidate := range k {
		host, start, _ := strings.Cut(candidate.scope, "/")
		if sameHost(host, repository.RegistryStr()) && (start == "" || strings.HasPrefix(repository.RepositoryStr()+"/", start+"/")) {
			found = append(found, candidate.auth)
		}
	}
	return found
}

// operatorLogin reads the Docker config anew each time, since helpers' tokens and mounted Secrets change.
func operatorLogin(file string, repository imagename.Repository) (authn.AuthConfig, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	config, err := dockerconfig.LoadFromReader(bytes.NewReader(content))
	if err != nil {
		return authn.AuthConfig{}, errors.New("it is not a Docker config")
	}
	key := repository.RegistryStr()
	if key == imagename.DefaultRegistry {
		key = authn.DefaultAuthKey
	}
	found, err := config.GetAuthConfig(key)
	if err != nil {
		return authn.AuthConfig{}, errors.New("its credential helper failed")
	}
	return authn.AuthConfig{Username: found.Username, Password: found.Password, IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken}, nil
}
