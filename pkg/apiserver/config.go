package apiserver

import (
	"cmp"
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/util/sets"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/informers"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/requestlimit"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	generatedopenapi "github.com/dc-apiserver/dc-apiserver/pkg/generated/openapi"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

// config builds the configuration of the generic API server. stopping is closed when the shutdown delay begins.
func (o *Options) config(host *hostCluster, stopping <-chan struct{}) (*genericapiserver.RecommendedConfig, error) {
	config := genericapiserver.NewRecommendedConfig(deploymentconfig.Codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ClientConfig = host.config
	config.SharedInformerFactory = informers.NewSharedInformerFactory(host.client, 0)
	config.LongRunningFunc = genericfilters.BasicLongRunningRequestCheck(sets.NewString("watch"), sets.NewString("log"))
	config.MaxRequestBodyBytes, config.JSONPatchMaxCopyBytes = requestlimit.MaxBodyBytes, requestlimit.MaxCopiedBytes
	config.BuildHandlerChainFunc = func(api http.Handler, config *genericapiserver.Config) http.Handler {
		return genericapiserver.DefaultBuildHandlerChain(requestlimit.WithBodyLimit(api, config.Serializer, deploymentconfig.Scheme, optional.Scheme), config)
	}
	configureShutdown(&config.Config, o.ShutdownDelay, stopping)

	namer := endpointsopenapi.NewDefinitionNamer(deploymentconfig.PublishedScheme, optional.PublishedScheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(generatedopenapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(generatedopenapi.GetOpenAPIDefinitions, namer)
	// Drop the precomputed definitions of all types, so that only those that a served schema uses stay in memory.
	config.OpenAPIV3Config.Definitions = nil
	config.OpenAPIConfig.GetOperationIDAndTagsFromRoute, config.OpenAPIV3Config.GetOperationIDAndTagsFromRoute = operationID, operationID
	config.OpenAPIConfig.Info.Title, config.OpenAPIV3Config.Info.Title = defaultName, defaultName

	recommended := *o.Recommended
	if o.storeKind() == handover.Cluster {
		if err := o.applyStorageFlags(&config.Config); err != nil {
			return nil, err
		}
		recommended.Etcd = nil
	}
	recommended.Authentication.RemoteKubeConfigFile = cmp.Or(recommended.Authentication.RemoteKubeConfigFile, o.Kubeconfig)
	recommended.Authorization.RemoteKubeConfigFile = cmp.Or(recommended.Authorization.RemoteKubeConfigFile, o.Kubeconfig)
	recommended.Authorization.WithAlwaysAllowPaths(trafficcontroller.WebhookPath) // The host calls webhooks without credentials.
	if err := disableUnservedPolicies(recommended.Admission, host.client.Discovery()); err != nil {
		return nil, err
	}
	if err := errors.Join(recommended.Validate()...); err != nil {
		return nil, err
	}
	if err := recommended.ApplyTo(config); err != nil {
		return nil, err
	}
	config.AdmissionControl = webhookAdvice{config.AdmissionControl, o.Namespace}
	return config, nil
}
