package image

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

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
	// host may have globs and a port, and path is the start of the repositories' paths.
	host, path string
	auth       authn.AuthConfig
}

// ReadKeyring reads pull secrets. Like the kubelet, it skips those that are missing or malformed.
// It takes only their logins: a tenant's credential helper is never run.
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
	for _, key := range slices.Sorted(maps.Keys(file.Auths)) {
		address, err := url.Parse("https://" + strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"))
		if err != nil {
			continue
		}
		// Docker writes the version of the registry's API after the host.
		if strings.HasPrefix(address.Path, "/v1/") || strings.HasPrefix(address.Path, "/v2/") {
			address.Path = address.Path[len("/v1"):]
		}
		keyring = append(keyring, login{host: address.Host, path: strings.TrimPrefix(address.Path, "/"), auth: file.Auths[key]})
	}
	return keyring
}

// loginsFor chooses as the kubelet does, so that a trigger can read just what its pods can pull.
// The repository is as Kubernetes writes it, such as docker.io/library/nginx.
func (k Keyring) loginsFor(repository string) []authn.AuthConfig {
	host, repositoryPath, _ := strings.Cut(repository, "/")
	matching := slices.DeleteFunc(slices.Clone(k), func(l login) bool { return !matchesHost(l.host, host) || !strings.HasPrefix(repositoryPath, l.path) })
	if len(matching) == 0 && host == "docker.io" {
		matching = slices.DeleteFunc(slices.Clone(k), func(l login) bool { return l.host != imagename.DefaultRegistry || l.path != "" })
	}
	// Sorting in reverse puts a longer path before its prefix, and a host name before a glob.
	slices.SortStableFunc(matching, func(a, b login) int { return cmp.Or(cmp.Compare(b.host, a.host), cmp.Compare(b.path, a.path)) })
	var found []authn.AuthConfig
	for _, candidate := range matching {
		if len(found) < maxLogins && !slices.Contains(found, candidate.auth) {
			found = append(found, candidate.auth)
		}
	}
	return found
}

// matchesHost needs the same port, and a match for each label of the name. A glob never spans a dot.
func matchesHost(pattern, host string) bool {
	want, got := url.URL{Host: pattern}, url.URL{Host: host}
	return want.Port() == got.Port() && slices.EqualFunc(strings.Split(want.Hostname(), "."), strings.Split(got.Hostname(), "."), func(glob, label string) bool {
		matched, _ := path.Match(glob, label) // A malformed glob matches nothing.
		return matched
	})
}
