package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/informers"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	generatedopenapi "github.com/dc-apiserver/dc-apiserver/pkg/generated/openapi"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
)

// watchDrain is how long open watches get to end when the server stops.
const watchDrain = 2 * time.Second

// Run serves until the context ends.
func (o *Options) Run(ctx context.Context) error {
	host, err := o.connect()
	if err != nil {
		return err
	}
	if err := checkPermissions(ctx, host.client, o.Namespace); err != nil {
		return err
	}
	store, err := o.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.close()
	certificates, err := o.certificates(ctx, host)
	if err != nil {
		return err
	}
	config, err := o.config(host)
	if err != nil {
		return err
	}
	server, err := config.Complete().New(defaultName, genericapiserver.NewEmptyDelegate())
	if err != nil {
		return err
	}
	controllers, err := o.controllers(host, config, store.identity)
	if err != nil {
		return err
	}
	storage, err := deploymentconfig.NewStorage(config.RESTOptionsGetter, deploymentconfig.Host{Client: host.client, Namespace: o.Namespace}, controllers.Images)
	if err != nil {
		return err
	}
	group := genericapiserver.NewDefaultAPIGroupInfo(appsv1.GroupName, deploymentconfig.Scheme, runtime.NewParameterCodec(deploymentconfig.Scheme), deploymentconfig.Codecs)
	group.VersionedResourcesStorageMap[appsv1.SchemeGroupVersion.Version] = storage.Routes()
	if err := server.InstallAPIGroup(&group); err != nil {
		return err
	}

	controllers.Store = storage
	if err := o.recoverConfigs(ctx, host, store, storage); err != nil {
		return fmt.Errorf("recovering configs from their revisions: %w", err)
	}
	if err := errors.Join(server.AddLivezChecks(0, controllers.Health), server.AddReadyzChecks(healthz.NamedCheck("serving-certificate", certificates.Check))); err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	storage.Intact = store.guard(stop)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop(nil)
	background.Go(func() { certificates.Run(ctx) })
	if storage.Intact != nil {
		// A replica that gets no requests must notice too, before another one refills the store under its caches.
		background.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { _ = storage.Intact(ctx) }, time.Second) })
	}
	server.AddPostStartHookOrDie("start-controllers", func(genericapiserver.PostStartHookContext) error {
		background.Go(func() { controllers.Run(ctx) })
		return nil
	})
	err = server.PrepareRun().RunWithContext(ctx)
	if errors.Is(context.Cause(ctx), errStoreLost) {
		return errStoreLost
	}
	return err
}

func (o *Options) config(host *hostCluster) (*genericapiserver.RecommendedConfig, error) {
	config := genericapiserver.NewRecommendedConfig(deploymentconfig.Codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ClientConfig = host.config
	config.SharedInformerFactory = informers.NewSharedInformerFactory(host.client, 0)
	config.LongRunningFunc = genericfilters.BasicLongRunningRequestCheck(sets.NewString("watch"), sets.NewString("log"))
	config.ShutdownDelayDuration, config.ShutdownWatchTerminationGracePeriod = o.ShutdownDelay, watchDrain
	config.ShutdownSendRetryAfter = true

	namer := endpointsopenapi.NewDefinitionNamer(deploymentconfig.PublishedScheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(generatedopenapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(generatedopenapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIV3Config.Info.Title = defaultName, defaultName

	recommended := o.Recommended
	recommended.Authentication.RemoteKubeConfigFile = cmp.Or(recommended.Authentication.RemoteKubeConfigFile, o.Kubeconfig)
	recommended.Authorization.RemoteKubeConfigFile = cmp.Or(recommended.Authorization.RemoteKubeConfigFile, o.Kubeconfig)
	if err := disableUnservedPolicies(recommended.Admission, host.client.Discovery()); err != nil {
		return nil, err
	}
	if err := errors.Join(recommended.Validate()...); err != nil {
		return nil, err
	}
	return config, recommended.ApplyTo(config)
}

// certificates has the serving certificate ready, and returns what keeps it and the APIService up to date.
func (o *Options) certificates(ctx context.Context, host *hostCluster) (*certificate.Keeper, error) {
	keeper := &certificate.Keeper{APIServices: host.dynamic, BundleFile: o.CABundleFile}
	if o.hasOwnCertificate() {
		return keeper, nil
	}
	keeper.Issuer = &certificate.Issuer{
		Secrets: host.client.CoreV1().Secrets(o.Namespace), Lifetime: o.CertificateLifetime,
		Host: o.ServiceName + "." + o.Namespace + ".svc",
	}
	o.Recommended.SecureServing.ServerCert.GeneratedCert = keeper
	return keeper, keeper.Start(ctx)
}
