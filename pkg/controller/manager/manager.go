// Package manager runs the controllers on one shared cache, in whichever server holds the lease.
package manager

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	configcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/config"
	imagestreamcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/metrics"
	policycontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/policy"
	routecontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/route"
	triggercontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// Store is the API's storage, which the controllers share a process with.
type Store interface {
	configcontroller.StatusWriter
	triggercontroller.Store
}

// Manager holds what the controllers need.
type Manager struct {
	Host     kubernetes.Interface
	Metadata metadata.Interface
	Configs  versioned.Interface
	Store    Store
	Key      serverkey.Source
	// StoredConfigs feeds the cache straight from the storage layer, with no HTTP in between.
	StoredConfigs cache.ListerWatcher
	// Namespace is the server's own, which holds the lease. Identity is this server's name in it.
	Namespace, Identity string

	DefaultExecutor extension.Executor
	Deployer        podspec.DeployerSettings

	Metrics *metrics.Observer
	// Health fails if this server holds the lease and has long stopped renewing it.
	Health *leaderelection.HealthzAdaptor

	Dynamic       dynamic.Interface
	Prometheus    *checkcontroller.Client
	Notifications *notify.Sender
	// Policies has been started. It keeps running when the lease is lost.
	Policies *policycontroller.Source

	Images       *image.Locator
	PollInterval time.Duration
	// Streams is nil unless image streams are served.
	Streams *imagestreamcontroller.Controllers
	// Routes is nil unless Routes are served.
	Routes *routecontroller.Controller
	// Namespaces and Accounts are the informers that Images reads. They keep running when the lease is lost.
	Namespaces, Accounts cache.SharedIndexInformer
}

// Run campaigns for the lease until the context ends. A server that loses it keeps serving the API and campaigns again.
func (m *Manager) Run(ctx context.Context) {
	released := m.watchReleases(ctx)
	for afterOutage := false; ctx.Err() == nil; {
		// If this server has led and campaigns again, it lost the lease because the host did not answer.
		afterOutage = m.campaign(ctx, released, afterOutage) || afterOutage
	}
}

// watchReleases signals whenever a leader gives the lease up.
func (m *Manager) watchReleases(ctx context.Context) <-chan struct{} {
	released := make(chan struct{})
	informer := coordinationinformers.NewFilteredLeaseInformer(m.Host, m.Namespace, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, version.Component).String()
	})
	isHeld := func(lease any) bool { return ptr.Deref(lease.(*coordinationv1.Lease).Spec.HolderIdentity, "") != "" }
	listen(ctx, informer, cache.ResourceEventHandlerFuncs{UpdateFunc: func(old, lease any) {
		if isHeld(old) && !isHeld(lease) {
			select {
			case released <- struct{}{}:
			default: // This server is not waiting for the lease.
			}
		}
	}})
	go informer.RunWithContext(ctx)
	return released
}

// campaign runs one leader election, and reports whether this server led. It returns early when another server releases
// the lease, because a new election tries for it at once, and a running one up to five seconds later.
func (m *Manager) campaign(ctx context.Context, released <-chan struct{}, afterOutage bool) (led bool) {
	// The lease is given up only after the controllers have stopped, so that two never work at once.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	terms, ended := make(chan context.Context, 1), make(chan struct{})
	go func() {
		defer close(ended)
		leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
			Name: version.Component,
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: m.Namespace, Name: version.Component},
				Client:     m.Host.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: m.Identity},
			},
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			ReleaseOnCancel: true, WatchDog: m.Health,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { terms <- term },
				OnStoppedLeading: func() {},
			},
		})
	}()
	select {
	case <-ctx.Done():
	case <-released:
	case term := <-terms:
		led = true
		leading, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(term, stop)
		m.lead(leading, afterOutage)
	}
	resign()
	<-ended
	m.Health.SetLeaderElection(nil)
	return led
}
