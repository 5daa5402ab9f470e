package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
)

// registryAccess is how check reaches registries from the user's machine.
type registryAccess struct {
	image.Options
	streams string
	client  *image.Client
}

func (r *registryAccess) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.streams, "image-registry", "", "The server's --image-registry, if it has one")
	flags.StringSliceVar(&r.Policy.Allowed, "allowed-registries", nil, "As on the server: the only registries to contact, or with * those that may be on this machine or use plain HTTP")
	flags.StringVar(&r.DockerConfig, "registry-config", "", "A Docker config.json to try after the pull secrets")
	flags.StringVar(&r.CAFile, "registry-ca-file", "", "CAs of registries, to trust beside the system's")
}

// images has the server resolve the triggers of a stored config, and looks up all other images from this machine.
// Its network and credentials may differ from the nodes', so a failure other than a missing tag or registry is only a warning.
func (i *inspection) images(ctx context.Context, access registryAccess, stored bool) {
	spec := &i.config.Spec
	locator := i.locator(ctx, access)
	lookUp := func(ref corev1.ObjectReference) {
		_, err := locator.Resolve(ctx, i.config, ref)
		if failure := (*image.Failure)(nil); errors.As(err, &failure) && (failure.Reason == image.NotFound || failure.Reason == image.NotConfigured) {
			i.found("images", problem, "%v", err)
		} else if err != nil {
			i.found("images", doubt, "it cannot be checked from here: %v", err)
		}
	}
	if !stored || !i.serverResolves(ctx) {
		for _, params := range spec.ImageTriggers() {
			lookUp(params.From)
		}
	}
	seen := sets.New[string]()
	for _, container := range spec.Containers() {
		switch {
		case spec.Triggered(container.Name) || seen.Has(container.Image) || container.ImagePullPolicy == corev1.PullNever:
		case appsv1.BlankImage(container.Image):
			i.found("images", problem, "container %s has no image, and no trigger gives it one", container.Name)
		default:
			seen.Insert(container.Image)
			lookUp(corev1.ObjectReference{Kind: appsv1.KindDockerImage, Name: container.Image})
		}
	}
}

// serverResolves reports whether the server gave an answer on the triggers, good or bad.
func (i *inspection) serverResolves(ctx context.Context) bool {
	if len(i.config.Spec.ImageTriggers()) == 0 {
		return true
	}
	if resolved := i.config.Status.Condition(appsv1.DeploymentImagesResolved); resolved.Status == corev1.ConditionFalse {
		i.found("images", problem, "%s", resolved.Message)
		return true
	}
	_, err := i.configs(i.Namespace).Instantiate(ctx, i.Name, &appsv1.DeploymentRequest{Name: i.Name, Latest: true, Force: true},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsBadRequest(err) {
		i.found("images", problem, "%v", err)
	}
	return err == nil || apierrors.IsBadRequest(err)
}

// locator builds the server's image.Locator from the few objects that this config needs.
func (i *inspection) locator(ctx context.Context, access registryAccess) *image.Locator {
	namespaces, accounts := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, params := range i.config.Spec.ImageTriggers() {
		if namespace, err := i.kube.CoreV1().Namespaces().Get(ctx, cmp.Or(params.From.Namespace, i.Namespace), metav1.GetOptions{}); err == nil {
			utilruntime.Must(namespaces.Add(namespace))
		}
	}
	if account := (&corev1.ServiceAccount{}); i.fetch(ctx, "ServiceAccount", image.AccountOf(&i.config.Spec.Template.Spec), passed, account) {
		account.Namespace = i.Namespace
		utilruntime.Must(accounts.Add(account))
	}
	return &image.Locator{
		Client: access.client, Secrets: i.kube.CoreV1(), Registry: access.streams,
		Namespaces: corelisters.NewNamespaceLister(namespaces), Accounts: corelisters.NewServiceAccountLister(accounts),
	}
}
