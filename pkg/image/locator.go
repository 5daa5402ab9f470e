package image

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// Locator resolves a config's tags: it finds the image stream or registry of each, and the pull secrets to use.
type Locator struct {
	Client     *Client
	Secrets    corev1client.SecretsGetter
	Namespaces corelisters.NamespaceLister
	Accounts   corelisters.ServiceAccountLister
	// Registry stands in for the image streams of namespaces that have no registry annotation.
	Registry string
	// Streams is nil unless image streams are served. One that exists wins over Registry.
	Streams Streams
}

// Tag is the name in a registry of a trigger's source or a hook's target.
func (l *Locator) Tag(config *appsv1.DeploymentConfig, ref corev1.ObjectReference) (string, *Failure) {
	if ref.Kind == appsv1.KindDockerImage {
		return ref.Name, nil
	}
	home, prefix := cmp.Or(ref.Namespace, config.Namespace), ""
	if l.Registry != "" {
		prefix = strings.TrimSuffix(l.Registry, "/") + "/" + home
	}
	if namespace, err := l.Namespaces.Get(home); err == nil {
		prefix = cmp.Or(strings.TrimSpace(namespace.Annotations[extension.RegistryAnnotation]), prefix)
	}
	if prefix == "" {
		return "", &Failure{Reason: NotConfigured, Message: fmt.Sprintf(
			"no registry is known for it; set the annotation %s=REGISTRY/PATH on the namespace %s, or the server's --image-registry", extension.RegistryAnnotation, home)}
	}
	return strings.TrimSuffix(prefix, "/") + "/" + ref.Name, nil
}

// AccountOf names the service account that a template's pods run as, and pull with.
func AccountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")
}

// maxPullSecrets bounds what each poll reads from the cluster.
const maxPullSecrets = 32

// PullSecrets names the Secrets of the template and of its service account.
func (l *Locator) PullSecrets(namespace string, pod *corev1.PodSpec) []string {
	refs := pod.ImagePullSecrets
	if account, err := l.Accounts.ServiceAccounts(namespace).Get(AccountOf(pod)); err == nil {
		refs = slices.Concat(refs, account.ImagePullSecrets)
	}
	var names []string
	for _, ref := range refs {
		if len(names) < maxPullSecrets && len(utilvalidation.IsDNS1123Subdomain(ref.Name)) == 0 && !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	return names
}

// Ask resolves a tag with the named pull secrets, which it reads on every call. It may return a cached answer that is newer than fresh.
func (l *Locator) Ask(ctx context.Context, tag, namespace string, secrets []string, fresh time.Time) Answer {
	return l.Client.resolveFor(ctx, namespace, tag, func(ctx context.Context) (Keyring, error) {
		return ReadKeyring(ctx, l.Secrets.Secrets(namespace), secrets)
	}, fresh)
}

// Resolve returns the image that a trigger's tag points to now. A failure is its error.
func (l *Locator) Resolve(ctx context.Context, config *appsv1.DeploymentConfig, from corev1.ObjectReference) (Answer, error) {
	switch answer, answered, err := l.FromStream(ctx, config, from, ""); {
	case err != nil:
		return Answer{}, err
	case answer.Failure != nil:
		return Answer{}, fmt.Errorf("%s: %w", from.Name, answer.Failure)
	case answered:
		return answer, nil
	}
	tag, failure := l.Tag(config, from)
	if failure != nil {
		return Answer{}, fmt.Errorf("%s: %w", from.Name, failure)
	}
	answer := l.Ask(ctx, tag, config.Namespace, l.PullSecrets(config.Namespace, &config.Spec.Template.Spec), time.Now())
	if answer.Failure != nil {
		return Answer{}, fmt.Errorf("%s: %w", tag, answer.Failure)
	}
	return answer, nil
}

// TagImage carries out one entry of a tagImages hook for a revision's pods, and returns the tag that it wrote.
func (l *Locator) TagImage(ctx context.Context, config *appsv1.DeploymentConfig, template *corev1.PodTemplateSpec, hook appsv1.TagImageHook) (string, error) {
	container := (&appsv1.DeploymentConfigSpec{Template: template}).Container(hook.ContainerName)
	if container == nil {
		return "", fmt.Errorf("the template has no container %q", hook.ContainerName)
	}
	if done, err := l.promote(ctx, config, &template.Spec, container.Image, hook.To); err != nil {
		return "", fmt.Errorf("tagging %s as %s: %w", container.Image, hook.To.Name, err)
	} else if done {
		return hook.To.Name, nil
	}
	target, failure := l.Tag(config, hook.To)
	if failure != nil {
		return "", fmt.Errorf("%s: %w", hook.To.Name, failure)
	}
	release, acquired := l.Client.shares.copies.Acquire(ctx, config.Namespace)
	if !acquired {
		return "", ctx.Err()
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	secrets := l.Secrets.Secrets(config.Namespace)
	pull, err := ReadKeyring(ctx, secrets, l.PullSecrets(config.Namespace, &template.Spec))
	push := pull
	if name := config.Annotations[extension.PushSecretAnnotation]; name != "" && err == nil {
		if push, err = ReadKeyring(ctx, secrets, []string{name}); err == nil && len(push) == 0 {
			err = fmt.Errorf("the push secret %s is missing or holds no registry login", name)
		}
	}
	if err != nil {
		return "", err
	}
	if failure := l.Client.Copy(ctx, container.Image, target, pull, push); failure != nil {
		return "", fmt.Errorf("tagging %s as %s: %w", container.Image, target, failure)
	}
	return target, nil
}
