package apiserver

import (
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	validatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quotageneric "k8s.io/apiserver/pkg/quota/v1/generic"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/discovery"
)

// The host runs no admission on requests that it proxies to an aggregated server, so this server runs every plugin itself.

// addQuotaAdmission puts ResourceQuota last, so that nothing is charged for a request that another plugin refuses.
func addQuotaAdmission(options *genericoptions.RecommendedOptions) {
	resourcequota.Register(options.Admission.Plugins)
	options.Admission.RecommendedPluginOrder = append(options.Admission.RecommendedPluginOrder, resourcequota.PluginName)
	options.ExtraAdmissionInitializers = func(*genericapiserver.RecommendedConfig) ([]admission.PluginInitializer, error) {
		return []admission.PluginInitializer{quotaInitializer{}}, nil
	}
}

// quotaInitializer gives the ResourceQuota plugin no evaluators, so it falls back to object counts (count/RESOURCE).
type quotaInitializer struct{}

func (quotaInitializer) Initialize(plugin admission.Interface) {
	if quota, ok := plugin.(initializer.WantsQuotaConfiguration); ok {
		quota.SetQuotaConfiguration(quotageneric.NewConfiguration(nil, nil))
	}
}

// disableUnservedPolicies turns off each admission policy plugin whose API the host lacks: its informer would never sync.
func disableUnservedPolicies(options *genericoptions.AdmissionOptions, host discovery.DiscoveryInterface) error {
	served, err := host.ServerResourcesForGroupVersion(admissionregistrationv1.SchemeGroupVersion.String())
	if err != nil {
		return fmt.Errorf("asking the host for its admission APIs: %w", err)
	}
	for _, plugin := range []string{mutatingpolicy.PluginName, validatingpolicy.PluginName} {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == plugin }) {
			options.DefaultOffPlugins.Insert(plugin)
		}
	}
	return nil
}
