package image

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	imagename "github.com/google/go-containerregistry/pkg/name"
	registryv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

// A repository's tags are read in pages. A registry may make them smaller than asked.
const (
	tagsPerPage   = 1000
	maxListedTags = 50_000
	maxTagPages   = 500
)

// namespaceKeyring reads all pull secrets of a namespace, as OpenShift does: an image stream has no pod template to name some.
func (l *Locator) namespaceKeyring(namespace string) func(context.Context) (Keyring, error) {
	return func(ctx context.Context) (keyring Keyring, _ error) {
		for _, kind := range []corev1.SecretType{corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg} {
			list, err := l.Secrets.Secrets(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(kind), Limit: maxPullSecrets})
			if err != nil {
				return nil, &Failure{Reason: Unavailable, Message: "the namespace's pull secrets cannot be read: " + err.Error()}
			}
			for i := range list.Items {
				keyring = append(keyring, loginsOf(&list.Items[i])...)
			}
		}
		return keyring, nil
	}
}

// Import resolves an image for a stream of this namespace. It may return a cached answer that is newer than fresh.
func (l *Locator) Import(ctx context.Context, namespace, name string, fresh time.Time) Answer {
	return l.Client.resolveFor(ctx, namespace, name, l.namespaceKeyring(namespace), fresh)
}

// readFor makes the requests that reveal more than a digest: those for tag lists, manifests and configurations.
func (l *Locator) readFor(ctx context.Context, namespace, operation, name string, requests func(context.Context, imagename.Reference, *remote.Puller) error) *Failure {
	ref, repository, err := l.Client.parse(name)
	if err != nil {
		return explain(err)
	}
	logins, release, err := l.Client.admit(ctx, namespace, ref, repository, l.namespaceKeyring(namespace))
	if err != nil {
		return explain(err)
	}
	defer release()
	// An image's configuration includes its environment, so the operator's credentials read it only for the listed namespaces.
	if listed := l.Client.options.DockerConfigNamespaces; slices.Contains(listed, namespace) || slices.Contains(listed, "*") {
		logins = l.Client.withOperatorLogin(ctx, ref, logins)
	}
	failure := l.Client.read(ctx, operation, ref, logins, func(ctx context.Context, authenticated http.RoundTripper) error {
		puller, err := remote.NewPuller(remote.WithTransport(authenticated), remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithPageSize(tagsPerPage))
		if err != nil {
			return err
		}
		return requests(ctx, ref, puller)
	})
	return advise(failure, "add a pull secret to the namespace, or have the operator list the namespace in registries.credentialsNamespaces")
}

// ListTags returns all of a repository's tags, or fails. Registries list them by name, so the highest version may be on any page.
func (l *Locator) ListTags(ctx context.Context, namespace, repository string) (tags []string, failure *Failure) {
	tooMany := false
	failure = l.readFor(ctx, namespace, "list", repository, func(ctx context.Context, ref imagename.Reference, puller *remote.Puller) error {
		lister, err := puller.Lister(ctx, ref.Context())
		if err != nil {
			return err
		}
		tags = nil
		for pages := 0; lister.HasNext(); pages++ {
			page, err := lister.Next(ctx)
			if err != nil {
				return err
			}
			if tags = append(tags, page.Tags...); len(tags) > maxListedTags || pages >= maxTagPages {
				tooMany = true
				break
			}
		}
		return nil
	})
	if tooMany {
		failure = &Failure{Reason: NotAllowed, Message: fmt.Sprintf("the repository has more than the limit of %d tags or %d pages of them; import its tags by name", maxListedTags, maxTagPages)}
	}
	if failure != nil {
		return nil, failure
	}
	return tags, nil
}

// Details is what a registry says about an image.
type Details struct {
	MediaType string
	// Platforms lists the entries of a multi-platform image. Manifest and Config are then those of linux/amd64, or else of the first entry.
	Platforms []registryv1.Descriptor
	Manifest  registryv1.Manifest
	Config    registryv1.ConfigFile
}

// maxDetailValues bounds what a manifest, an index or a configuration becomes in memory.
var maxDetailValues = valuecount.Count{Values: 20_000, Objects: 2000, LongestList: 2000, TextBytes: maxManifestBytes}

// Inspect reads an image's manifest and configuration, and no layer.
func (l *Locator) Inspect(ctx context.Context, namespace, name string) (details Details, failure *Failure) {
	failure = l.readFor(ctx, namespace, "inspect", name, func(ctx context.Context, ref imagename.Reference, puller *remote.Puller) error {
		found, err := puller.Get(ctx, ref)
		if err != nil {
			return err
		}
		if details.MediaType = string(found.MediaType); found.MediaType.IsIndex() {
			var index registryv1.IndexManifest
			if err := decodeBounded(found.Manifest, &index); err != nil || len(index.Manifests) == 0 {
				return err
			}
			usual := slices.IndexFunc(index.Manifests, func(entry registryv1.Descriptor) bool {
				return entry.Platform != nil && entry.Platform.Satisfies(registryv1.Platform{OS: "linux", Architecture: "amd64"})
			})
			details.Platforms = index.Manifests
			if found, err = puller.Get(ctx, ref.Context().Digest(index.Manifests[max(usual, 0)].Digest.String())); err != nil {
				return err
			}
		}
		if !found.MediaType.IsImage() {
			return nil
		}
		if err := decodeBounded(found.Manifest, &details.Manifest); err != nil {
			return err
		}
		return readConfig(ctx, puller, ref.Context().Digest(details.Manifest.Config.Digest.String()), &details.Config)
	})
	return details, failure
}

func readConfig(ctx context.Context, puller *remote.Puller, blob imagename.Digest, into *registryv1.ConfigFile) error {
	layer, err := puller.Layer(ctx, blob)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, content, maxManifestBytes))
	if err != nil {
		return err
	}
	return decodeBounded(text, into)
}

func decodeBounded[T registryv1.IndexManifest | registryv1.Manifest | registryv1.ConfigFile](text []byte, into *T) error {
	if _, err := valuecount.JSON(text, maxDetailValues); err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
