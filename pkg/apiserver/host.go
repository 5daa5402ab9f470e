package apiserver

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// hostCluster is the cluster that the server extends.
type hostCluster struct {
	config   *restclient.Config
	client   kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// configs reaches our own API through the host, which knows this server as user.
	configs versioned.Interface
	user    string
	key     serverkey.Source
}

func (o *Options) connect() (*hostCluster, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: o.Kubeconfig}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("outside a pod, --kubeconfig must say how to reach the cluster: %w", err)
	}
	host := &hostCluster{config: ownClientConfig(config)}
	if host.client, err = kubernetes.NewForConfig(host.config); err != nil {
		return nil, err
	}
	if host.metadata, err = metadata.NewForConfig(host.config); err != nil {
		return nil, err
	}
	if host.configs, err = versioned.NewForConfig(host.config); err != nil {
		return nil, err
	}
	host.key = serverkey.FromSecret(host.client.CoreV1().Secrets(o.Namespace))
	host.dynamic, err = dynamic.NewForConfig(host.config)
	return host, err
}

func (h *hostCluster) identify(ctx context.Context) error {
	review, err := h.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("asking the host for the server's user name: %w", err)
	}
	h.user = review.Status.UserInfo.Username
	return nil
}

// ownClientConfig turns off client-side rate limiting. The number of workers and API Priority and Fairness limit the load.
func ownClientConfig(config *restclient.Config) *restclient.Config {
	config = restclient.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, version.Component+"/"+version.Get(), restclient.NoWarnings{}
	config.DisableCompression = true
	// Protobuf, because JSON watches cost both sides several times as much.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	return config
}
