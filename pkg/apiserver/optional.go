package apiserver

import (
	"context"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/metadata"
	openapicommon "k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/common/restfuladapter"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/requestlimit"
	imagestreamcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/manager"
	routecontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/route"
	routeclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/route/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/project"
	routeregistry "github.com/dc-apiserver/dc-apiserver/pkg/registry/route"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/template"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
)

// optionalGroups returns those that are turned on.
func (o *Options) optionalGroups() (groups []string) {
	for group, served := range map[string]bool{imagev1.GroupName: o.ServeImageStreams, templatev1.GroupName: o.ServeTemplates, routev1.GroupName: o.ServeRoutes, projectv1.GroupName: o.ServeProjects} {
		if served {
			groups = append(groups, group)
		}
	}
	return slices.Sorted(slices.Values(groups))
}

func (o *Options) optionalAPIServices() (names []string) {
	for _, group := range o.optionalGroups() {
		names = append(names, "v1."+group)
	}
	return names
}

// refuseServedRoutes fails if the cluster has Routes of its own, as OpenShift and MicroShift do. Serving ours would hide them.
func (o *Options) refuseServedRoutes(ctx context.Context, host *hostCluster) error {
	const advice = "; turn off apis.routes"
	switch _, err := host.metadata.Resource(records.Definitions).Get(ctx, optional.Routes.Resource.String(), metav1.GetOptions{}); {
	case err == nil:
		return fmt.Errorf("the cluster already serves Routes through the CustomResourceDefinition %s"+advice, optional.Routes.Resource)
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("asking whether the cluster serves Routes: %w", err)
	}
	registration, err := host.dynamic.Resource(handover.APIServices).Get(ctx, "v1."+routev1.GroupName, metav1.GetOptions{})
	if err != nil {
		return apierror.IgnoreNotFound(err) // Helm may create it after the first pod.
	}
	if service, _, _ := unstructured.NestedString(registration.Object, "spec", "service", "name"); service != o.ServiceName {
		return fmt.Errorf("the cluster already serves Routes through the APIService %s"+advice, registration.GetName())
	}
	return nil
}

// routeSettings takes flags that have been validated.
func (o *Options) routeSettings() route.Settings {
	settings := o.Routes
	settings.Gateway.NamespacedName, _ = route.ParseGateway(o.RouteGateway)
	return settings
}

// installOptional adds the optional groups that are turned on to the server, and their controllers to the manager.
func (o *Options) installOptional(server *genericapiserver.GenericAPIServer, host *hostCluster, config *genericapiserver.RecommendedConfig, store store,
	configs *deploymentconfig.Storage, controllers *manager.Manager,
) error {
	options := storeRESTOptions{config.RESTOptionsGetter, store}
	own := ownClientConfig(config.LoopbackClientConfig)
	open := map[string]func() (map[string]rest.Storage, error){
		templatev1.GroupName: func() (map[string]rest.Storage, error) {
			return template.Resources(options, host.client.Discovery(), o.routeSettings())
		},
		projectv1.GroupName: func() (map[string]rest.Storage, error) { return project.Resources(host.client), nil },
		routev1.GroupName: func() (map[string]rest.Storage, error) {
			controllers.Routes = &routecontroller.Controller{Settings: o.routeSettings(), Own: routeclient.NewForConfigOrDie(own), Host: host.client, Dynamic: host.dynamic}
			return routeregistry.Resources(options, o.routeSettings(), host.metadata, config.Authorization.Authorizer)
		},
		imagev1.GroupName: func() (map[string]rest.Storage, error) {
			storage, err := imagestream.NewStorage(options, controllers.Images, config.Authorization.Authorizer, configs.WarnOfSuspended)
			if err != nil {
				return nil, err
			}
			controllers.Images.Streams = storage
			controllers.Streams = &imagestreamcontroller.Controllers{
				Storage: storage, Own: metadata.NewForConfigOrDie(own), Host: controllers.Metadata, Dynamic: host.dynamic, Interval: o.PollInterval,
			}
			return storage.Resources(), nil
		},
	}
	for _, name := range o.optionalGroups() {
		resources, err := open[name]()
		if err != nil {
			return err
		}
		group := genericapiserver.NewDefaultAPIGroupInfo(name, optional.Scheme, metav1.ParameterCodec, optional.Codecs)
		group.NegotiatedSerializer, group.VersionedResourcesStorageMap["v1"] = requestlimit.WithShortErrors(group.NegotiatedSerializer), resources
		if err := server.InstallAPIGroup(&group); err != nil {
			return err
		}
	}
	return nil
}

// operationID keeps OpenAPI operation IDs unique. The library derives them from the kind, which templates and processedtemplates share.
func operationID(route openapicommon.Route) (id string, tags []string, err error) {
	id, tags, err = endpointsopenapi.GetOperationIDAndTags(route.(*restfuladapter.RouteAdapter).Route)
	if path.Base(route.Path()) == "processedtemplates" {
		id += "Processed"
	}
	return id, tags, err
}
