package notify

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

// secrets caches the labelled Secrets of teams, and those of the server's namespace, which policies name.
type secrets struct {
	teams, own   cache.SharedIndexInformer
	ownNamespace string
}

func newSecrets(host kubernetes.Interface, ownNamespace string) *secrets {
	informer := func(namespace, selector string) cache.SharedIndexInformer {
		informer := coreinformers.NewFilteredSecretInformer(host, namespace, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
			func(options *metav1.ListOptions) { options.LabelSelector = selector })
		utilruntime.Must(informer.SetTransform(func(object any) (any, error) { return notify.Trim(object.(*corev1.Secret)), nil }))
		return informer
	}
	return &secrets{informer(metav1.NamespaceAll, extension.NotifyLabel), informer(ownNamespace, ""), ownNamespace}
}

// onTeamChange also tells of the Secrets that exist at the start.
func (s *secrets) onTeamChange(changed func(namespace string)) {
	tell := func(object any) { changed(object.(*corev1.Secret).Namespace) }
	_, err := s.teams.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, object any) { tell(object) }})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
}

// start returns once the caches are filled, or the context has ended.
func (s *secrets) start(ctx context.Context) {
	go s.teams.RunWithContext(ctx)
	go s.own.RunWithContext(ctx)
	cache.WaitFor(ctx, "", s.teams.HasSyncedChecker(), s.own.HasSyncedChecker())
}

func (s *secrets) ofTeam(namespace string) []*corev1.Secret {
	found, _ := corelisters.NewSecretLister(s.teams.GetIndexer()).Secrets(namespace).List(labels.Everything()) // A cache does not fail.
	return found
}

// of returns nil if the receiver's Secret does not exist.
func (s *secrets) of(namespace string, receiver notify.Receiver) *corev1.Secret {
	informer := s.teams
	if receiver.OfPolicy {
		informer, namespace = s.own, s.ownNamespace
	}
	found, _ := corelisters.NewSecretLister(informer.GetIndexer()).Secrets(namespace).Get(receiver.Secret)
	return found
}
