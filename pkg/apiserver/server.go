package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	_ "time/tzdata" // The schedules of ReleasePolicies name time zones, and the image has no files for them.

	"k8s.io/apimachinery/pkg/runtime"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/requestlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/manager"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/backup"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
)

// Run serves until the context ends.
func (o *Options) Run(ctx context.Context) error {
	if err := limitMemory(); err != nil {
		return err
	}
	host, err := o.connect()
	if err != nil {
		return err
	}
	kind := o.storeKind()
	if err := cmp.Or(checkPermissions(ctx, host.client, o.Namespace, kind), host.identify(ctx)); err != nil {
		return err
	}
	if o.ServeRoutes {
		if err := o.refuseServedRoutes(ctx, host); err != nil {
			return err
		}
	}
	// Requests are still served during the shutdown delay, so background work has to outlast ctx too.
	untilStopped, stopped := context.WithCancel(context.WithoutCancel(ctx))
	defer stopped()
	go o.installation(host).LeaveWithNamespace(untilStopped, o.optionalAPIServices())

	socket, err := o.backupSocket(ctx)
	if err != nil {
		return err
	}
	defer socket.Close()
	store, identity, err := o.openStore(ctx, host)
	if err != nil {
		return err
	}
	defer store.Close()
	certificates, err := o.certificates(ctx, host)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config, err := o.config(host, ctx.Done())
	if err != nil {
		return err
	}
	controllers, err := o.controllers(host, config, identity)
	if err != nil {
		return err
	}
	if err := controllers.Policies.Start(ctx, untilStopped); err != nil {
		return err
	}
	server, storage, err := o.api(host, config, store, controllers)
	if err != nil {
		return err
	}
	controllers.Store, controllers.StoredConfigs = storage, storage.ListerWatcher()
	if err := o.installOptional(server, host, config, store, storage, controllers); err != nil {
		return err
	}
	backend, err := configBackend(config.RESTOptionsGetter)
	if err != nil {
		return err
	}
	configs := configstore.Store{Interface: storage.Storage.Storage}
	if err := store.Prepare(ctx, configs, backend); err != nil {
		return fmt.Errorf("preparing the %s store: %w", kind, err)
	}
	// Wait until the watch cache has what Prepare wrote, because a client's first list may be served from it.
	if _, err := configs.List(ctx); err != nil {
		return err
	}
	intact := healthz.NamedCheck("store", func(request *http.Request) error { return store.Intact(request.Context()) })
	if err := errors.Join(server.AddLivezChecks(0, controllers.Health), server.AddReadyzChecks(healthz.NamedCheck("serving-certificate", certificates.Check), intact)); err != nil {
		return err
	}

	var background sync.WaitGroup
	defer background.Wait()
	defer stopped()
	defer stop(nil)
	background.Go(func() { certificates.Run(ctx) })
	background.Go(func() { store.Run(untilStopped) })
	background.Go(func() {
		socket.Serve(untilStopped, &backup.Service{Installation: o.installation(host), Configs: configs, Intact: store.Intact, Backend: backend, Optional: store.Optional(backend)})
	})
	context.AfterFunc(store.Lost(), func() { stop(context.Cause(store.Lost())) })
	server.AddPostStartHookOrDie("start-controllers", func(genericapiserver.PostStartHookContext) error {
		background.Go(func() { controllers.Run(ctx) })
		background.Go(func() { host.keepDiscoveryFresh(ctx, o.optionalGroups()) })
		// Start-up leaves garbage that an idle replica would hold for minutes.
		go debug.FreeOSMemory()
		background.Go(func() { shrinkHeapAtRest(ctx) })
		return nil
	})
	err = server.PrepareRun().RunWithContext(ctx)
	if lost := context.Cause(store.Lost()); lost != nil && errors.Is(context.Cause(ctx), lost) {
		return lost
	}
	return err
}

// api builds the generic server and installs apps.openshift.io in it.
func (o *Options) api(host *hostCluster, config *genericapiserver.RecommendedConfig, store store, controllers *manager.Manager) (*genericapiserver.GenericAPIServer, *deploymentconfig.Storage, error) {
	server, err := config.Complete().New(defaultName, genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, nil, err
	}
	server.ShutdownTimeout = requestDrain
	server.Handler.NonGoRestfulMux.UnlistedHandleFunc(trafficcontroller.WebhookPath, trafficcontroller.ServeWebhook)
	cluster := deploymentconfig.Host{
		Client: host.client, Metadata: host.metadata, Namespace: o.Namespace, Key: host.key,
		Authorizer: config.Authorization.Authorizer, Configs: host.configs.AppsV1(), User: host.user, Prometheus: controllers.Prometheus, Policies: controllers.Policies.Selecting,
		Notifications: controllers.Notifications,
	}
	storage, err := deploymentconfig.NewStorage(storeRESTOptions{config.RESTOptionsGetter, store}, cluster, controllers.Images, store.Intact)
	if err != nil {
		return nil, nil, err
	}
	group := genericapiserver.NewDefaultAPIGroupInfo(appsv1.GroupName, deploymentconfig.Scheme, runtime.NewParameterCodec(deploymentconfig.Scheme), deploymentconfig.Codecs)
	group.NegotiatedSerializer = requestlimit.WithShortErrors(group.NegotiatedSerializer)
	group.VersionedResourcesStorageMap[appsv1.SchemeGroupVersion.Version] = storage.Resources()
	return server, storage, server.InstallAPIGroup(&group)
}

// certificates gets the serving certificate, and returns the Keeper that renews it and publishes its CA.
func (o *Options) certificates(ctx context.Context, host *hostCluster) (*certificate.Keeper, error) {
	keeper := &certificate.Keeper{Host: host.dynamic, BundleFile: o.CABundleFile, Others: o.optionalAPIServices(), Webhook: trafficcontroller.WebhookConfiguration}
	if o.hasCertificateFile() {
		return keeper, nil
	}
	keeper.Issuer = &certificate.Issuer{
		Secrets: host.client.CoreV1().Secrets(o.Namespace), Lifetime: o.CertificateLifetime,
		Host: o.ServiceName + "." + o.Namespace + ".svc",
	}
	o.Recommended.SecureServing.ServerCert.GeneratedCert = keeper
	return keeper, keeper.Start(ctx)
}
