package apiserver

import (
	"fmt"
	"time"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/cabundle"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/manager"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/metrics"
	policycontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

func (o *Options) controllers(host *hostCluster, config *genericapiserver.RecommendedConfig, identity string) (*manager.Manager, error) {
	configs, err := versioned.NewForConfig(ownClientConfig(config.LoopbackClientConfig))
	if err != nil {
		return nil, err
	}
	registries, err := image.NewClient(o.Images)
	if err != nil {
		return nil, fmt.Errorf("--registry-ca-file: %w", err)
	}
	observer := metrics.Register(legacyregistry.Registerer())
	registries.Observe = observer.RegistryRequest
	namespaces, accounts := config.SharedInformerFactory.Core().V1().Namespaces(), config.SharedInformerFactory.Core().V1().ServiceAccounts()
	prometheus, err := checkcontroller.NewClient(o.Prometheus, namespaces.Lister())
	if err != nil {
		return nil, err
	}
	receiverCAs, err := cabundle.SystemAnd(o.NotificationsCAFile)
	if err != nil {
		return nil, fmt.Errorf("--notifications-ca-file: %w", err)
	}
	return &manager.Manager{
		Notifications: notify.NewSender(o.NotificationsAllowed, receiverCAs),
		Dynamic:       host.dynamic, Prometheus: prometheus, Policies: policycontroller.NewSource(host.dynamic, namespaces.Lister()),
		Host: host.client, Metadata: host.metadata, Configs: configs, Key: host.key, Namespace: o.Namespace, Identity: identity,
		DefaultExecutor: extension.Executor(o.DefaultExecutor), Deployer: o.deployerSettings(),
		Metrics: observer, Health: leaderelection.NewLeaderHealthzAdaptor(time.Minute),
		PollInterval: o.PollInterval, Namespaces: namespaces.Informer(), Accounts: accounts.Informer(),
		Images: &image.Locator{
			Client: registries, Secrets: host.client.CoreV1(), Namespaces: namespaces.Lister(), Accounts: accounts.Lister(), Registry: o.ImageRegistry,
		},
	}, nil
}
