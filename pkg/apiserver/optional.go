package apiserver

import (
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/metadata"
	openapicommon "k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/common/restfuladapter"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/requestlimit"
	imagestreamcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/manager"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/template"
)

// optionalAPIServices returns the names of the APIServices of the optional groups that are turned on.
func (o *Options) optionalAPIServices() (names []string) {
	if o.ServeImageStreams {
		names = append(names, "v1."+imagev1.GroupName)
	}
	if o.ServeTemplates {
		names = append(names, "v1."+templatev1.GroupName)
	}
	return names
}

// installOptional adds the optional groups that are turned on to the server, and their controllers to the manager.
func (o *Options) installOptional(server *genericapiserver.GenericAPIServer, host *hostCluster, config *genericapiserver.RecommendedConfig, store store,
	configs *deploymentconfig.Storage, controllers *manager.Manager,
) error {
	options := storeRESTOptions{config.RESTOptionsGetter, store}
	install := func(version schema.GroupVersion, routes map[string]rest.Storage) error {
		group := genericapiserver.NewDefaultAPIGroupInfo(version.Group, optional.Scheme, metav1.ParameterCodec, optional.Codecs)
		group.NegotiatedSerializer, group.VersionedResourcesStorageMap[version.Version] = requestlimit.WithShortErrors(group.NegotiatedSerializer), routes
		return server.InstallAPIGroup(&group)
	}
	if o.ServeTemplates {
		routes, err := template.Routes(options, host.client.Discovery())
		if err != nil {
			return err
		}
		if err := install(templatev1.SchemeGroupVersion, routes); err != nil {
			return err
		}
	}
	if !o.ServeImageStreams {
		return nil
	}
	storage, err := imagestream.NewStorage(options, controllers.Images, config.Authorization.Authorizer, configs.WarnOfSuspended)
	if err != nil {
		return err
	}
	own, err := metadata.NewForConfig(ownClientConfig(config.LoopbackClientConfig))
	if err != nil {
		return err
	}
	controllers.Images.Streams = storage
	controllers.Streams = &imagestreamcontroller.Controllers{Storage: storage, Own: own, Host: controllers.Metadata, Dynamic: host.dynamic, Interval: o.PollInterval}
	return install(imagev1.SchemeGroupVersion, storage.Routes())
}

// operationID keeps OpenAPI operation IDs unique. The library derives them from the kind, which templates and processedtemplates share.
func operationID(route openapicommon.Route) (id string, tags []string, err error) {
	id, tags, err = endpointsopenapi.GetOperationIDAndTags(route.(*restfuladapter.RouteAdapter).Route)
	if path.Base(route.Path()) == "processedtemplates" {
		id += "Processed"
	}
	return id, tags, err
}
