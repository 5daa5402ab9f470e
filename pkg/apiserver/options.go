package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/prometheus/common/model"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	logsapi "k8s.io/component-base/logs/api/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/certificate"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

const (
	// defaultPort is 10250 because the control plane of a private GKE cluster reaches pods only on that port and 443.
	defaultPort = 10250
	etcdPrefix  = "/registry/dc-apiserver"
	defaultName = "dc-apiserver"
)

// Options are the server's flags.
type Options struct {
	Recommended *genericoptions.RecommendedOptions
	Logging     *logsapi.LoggingConfiguration

	Kubeconfig string
	Namespace  string
	DataDir    string
	// StorageType is embedded or cluster. --etcd-servers wins over both.
	StorageType   string
	Recover       bool
	ShutdownDelay time.Duration

	ServiceName         string
	CABundleFile        string
	CertificateLifetime time.Duration

	DefaultExecutor string
	Deployer        podspec.DeployerSettings
	DeployerEnv     []string

	Images        image.Options
	ImageRegistry string
	PollInterval  time.Duration

	Prometheus checkcontroller.Options

	NotificationsAllowed []string
	NotificationsCAFile  string

	ServeImageStreams, ServeTemplates, ServeRoutes, ServeProjects bool

	// Routes lacks the Gateway, which is RouteGateway.
	Routes       route.Settings
	RouteGateway string
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	// The etcd stores hold configs as JSON, because this codec writes JSON whatever the media type below.
	codec := deploymentconfig.Codecs.LegacyCodec(appsv1.SchemeGroupVersion)
	recommended := genericoptions.NewRecommendedOptions(etcdPrefix, codec)
	recommended.Etcd.DefaultStorageMediaType = runtime.ContentTypeProtobuf
	recommended.SecureServing.BindPort = defaultPort
	// Leave out the library's client of the host, which is limited to 5 requests a second. config supplies ours.
	recommended.CoreAPI = nil
	addQuotaAdmission(recommended)
	return &Options{
		Recommended: recommended, Logging: logsapi.NewLoggingConfiguration(),
		Namespace: "dc-system", ServiceName: defaultName, StorageType: string(handover.Embedded),
		CertificateLifetime: 365 * 24 * time.Hour, DefaultExecutor: string(extension.Controller), PollInterval: time.Minute,
		NotificationsAllowed: notify.DefaultAllowed,
		Prometheus:           checkcontroller.Options{NamespaceLabel: checkcontroller.DefaultNamespaceLabel},
	}
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Recommended.AddFlags(flags)
	logsapi.AddFlags(o.Logging, flags)
	flags.StringVar(&o.Kubeconfig, "kubeconfig", o.Kubeconfig, "How to reach the host cluster. The default is the pod's service account.")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "The server's own namespace, for its lease, its Secrets and its dry runs.")
	addDataDirFlag(flags, &o.DataDir)
	flags.StringVar(&o.StorageType, "storage-type", o.StorageType, "Where to keep the configs unless --etcd-servers is set: embedded, in an etcd in --data-dir, or cluster, in custom resources of the host.")
	flags.BoolVar(&o.Recover, "recover", o.Recover, "Bring the stored configs in line with their revisions at start, even with no sign that the store is behind.")
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay-duration", o.ShutdownDelay, "How long to go on serving, while not ready, after the signal to stop.")

	flags.StringVar(&o.ServiceName, "service-name", o.ServiceName, "The Service that the APIService names, for the serving certificate.")
	flags.StringVar(&o.CABundleFile, "ca-bundle-file", o.CABundleFile, "With --tls-cert-file: the CAs to publish in the APIService. Without this, its caBundle is left to you.")
	flags.DurationVar(&o.CertificateLifetime, "certificate-lifetime", o.CertificateLifetime, "How long the server's own certificates last. They are replaced at half of that.")

	flags.StringVar(&o.DefaultExecutor, "default-executor", o.DefaultExecutor, "Who carries out rollouts unless a config says: controller or pod.")
	flags.StringVar(&o.Deployer.Image, "deployer-image", o.Deployer.Image, "The image of deployer pods, with openshift-deploy on its PATH. Required.")
	flags.StringVar((*string)(&o.Deployer.PullPolicy), "deployer-pull-policy", "", "The pull policy of that image: Always, IfNotPresent or Never.")
	flags.StringVar(&o.Deployer.PullSecret, "deployer-pull-secret", o.Deployer.PullSecret, "A Secret, in each config's namespace, to pull that image with.")
	flags.StringArrayVar(&o.DeployerEnv, "deployer-env", o.DeployerEnv, "NAME=VALUE for the environment of deployer pods. May be repeated.")

	flags.StringVar(&o.ImageRegistry, "image-registry", o.ImageRegistry, "The registry in which the image stream NAME of namespace NS is the repository NS/NAME, unless the namespace names another place.")
	flags.DurationVar(&o.PollInterval, "image-poll-interval", o.PollInterval, "How often registries are asked about automatic image triggers, unless a config says.")
	flags.StringSliceVar(&o.Images.Policy.Allowed, "allowed-registries", o.Images.Policy.Allowed,
		"The only registries to contact, as HOST, HOST:PORT or *.DOMAIN; * admits all others too. Listed ones may use plain HTTP and loopback or link-local addresses.")
	flags.StringVar(&o.Images.CAFile, "registry-ca-file", o.Images.CAFile, "CAs of registries, to trust beside the system's.")
	flags.StringVar(&o.Images.DockerConfig, "registry-config", o.Images.DockerConfig, "A Docker config.json, credential helpers included, to resolve tags with when a config's own pull secrets do not.")
	flags.StringSliceVar(&o.Images.DockerConfigNamespaces, "registry-config-namespaces", nil,
		"The namespaces that may also read images' configuration and repositories' tags with --registry-config, or * for all. Others get only digests.")

	flags.BoolVar(&o.ServeImageStreams, "serve-image-streams", false, "Serve image.openshift.io/v1, and carry out image triggers on built-in workloads.")
	flags.BoolVar(&o.ServeTemplates, "serve-templates", false, "Serve template.openshift.io/v1.")
	flags.BoolVar(&o.ServeRoutes, "serve-routes", false, "Serve route.openshift.io/v1, and keep an HTTPRoute or an Ingress for each Route.")
	flags.BoolVar(&o.ServeProjects, "serve-projects", false, "Serve project.openshift.io/v1, as views of namespaces.")
	flags.StringVar(&o.Routes.Domain, "route-domain", "", "Give Routes without a host the host NAME-NAMESPACE.DOMAIN.")
	flags.StringVar(&o.RouteGateway, "route-gateway", "", "The Gateway, as NAMESPACE/NAME, through which Routes are served. Without it, they become Ingresses.")
	flags.StringVar(&o.Routes.IngressClass, "route-ingress-class", "", "The class of those Ingresses. The default is the cluster's default class.")
	flags.StringSliceVar(&o.NotificationsAllowed, "notifications-allowed", o.NotificationsAllowed,
		"The hosts to which teams may have notifications sent, as HOST, HOST:PORT, *.DOMAIN or *. A ReleasePolicy may name any.")
	flags.StringVar(&o.NotificationsCAFile, "notifications-ca-file", "", "CAs of the receivers of notifications, to trust beside the system's.")
	flags.StringVar(&o.Prometheus.URL, "prometheus-url", "", "The Prometheus that the checks of release plans ask, unless a namespace names another.")
	flags.StringVar(&o.Prometheus.NamespaceLabel, "prometheus-namespace-label", o.Prometheus.NamespaceLabel, "The label that has a series' namespace. Every query is confined by it.")
	flags.StringVar(&o.Prometheus.TokenFile, "prometheus-token-file", "", "A bearer token for --prometheus-url, and no other address. It is used if the file exists.")
	flags.StringVar(&o.Prometheus.HTTPConfigFile, "prometheus-http-config-file", "", "Headers, credentials and TLS settings for --prometheus-url, in the format of Prometheus' http_config. They are used if the file exists.")
	flags.StringVar(&o.Prometheus.CAFile, "prometheus-ca-file", "", "CAs of Prometheus servers, to trust beside the system's. They are used if the file exists.")
}

func addDataDirFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "data-dir", "/var/lib/dc-apiserver", "Where the embedded etcd keeps its data, and where the snapshot commands find the running server.")
}

// Validate reports every invalid flag.
func (o *Options) Validate() error {
	var errs []error
	if _, err := extension.ParseExecutor(o.DefaultExecutor); err != nil {
		errs = append(errs, fmt.Errorf("--default-executor %w", err))
	}
	if !slices.Contains([]handover.StoreKind{handover.Embedded, handover.Cluster}, handover.StoreKind(o.StorageType)) {
		errs = append(errs, fmt.Errorf("--storage-type must be embedded or cluster, not %q", o.StorageType))
	}
	if o.Deployer.Image == "" {
		errs = append(errs, errors.New("--deployer-image is required; this server's own image will do"))
	}
	if !slices.Contains([]corev1.PullPolicy{"", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, o.Deployer.PullPolicy) {
		errs = append(errs, errors.New("--deployer-pull-policy must be Always, IfNotPresent or Never"))
	}
	for _, variable := range o.DeployerEnv {
		if name, _, found := strings.Cut(variable, "="); !found || len(utilvalidation.IsEnvVarName(name)) > 0 {
			errs = append(errs, fmt.Errorf("--deployer-env must be NAME=VALUE, and %q is no such name", name))
		}
	}
	if _, err := extension.ParsePollInterval(o.PollInterval.String()); err != nil {
		errs = append(errs, fmt.Errorf("--image-poll-interval %w", err))
	}
	if _, err := reference.ParseNamed(strings.TrimSuffix(o.ImageRegistry, "/") + "/namespace/name"); o.ImageRegistry != "" && err != nil {
		errs = append(errs, fmt.Errorf("--image-registry must be HOST[:PORT][/PATH]: %w", err))
	}
	if err := checkcontroller.ValidateURL(o.Prometheus.URL); o.Prometheus.URL != "" && err != nil {
		errs = append(errs, fmt.Errorf("--prometheus-url %w", err))
	}
	if label := o.Prometheus.NamespaceLabel; !model.UTF8Validation.IsValidLabelName(label) {
		errs = append(errs, fmt.Errorf("--prometheus-namespace-label must be the name of a label, not %q", label))
	}
	if gateway, err := route.ParseGateway(o.RouteGateway); err != nil || o.RouteGateway != "" && gateway.Namespace == "" {
		errs = append(errs, fmt.Errorf("--route-gateway must have the form NAMESPACE/NAME, not %q", o.RouteGateway))
	}
	for flag, name := range map[string]string{"route-domain": o.Routes.Domain, "route-ingress-class": o.Routes.IngressClass} {
		if name != "" && len(utilvalidation.IsDNS1123Subdomain(name)) > 0 {
			errs = append(errs, fmt.Errorf("--%s must be a DNS name in lower case, not %q", flag, name))
		}
	}
	for _, entry := range o.NotificationsAllowed {
		if err := notify.ValidateAllowed(entry); err != nil {
			errs = append(errs, fmt.Errorf("--notifications-allowed %w", err))
		}
	}
	if o.CertificateLifetime < certificate.MinLifetime {
		errs = append(errs, fmt.Errorf("--certificate-lifetime must be at least %s", certificate.MinLifetime))
	}
	if o.CABundleFile != "" && !o.hasCertificateFile() {
		errs = append(errs, errors.New("--ca-bundle-file needs --tls-cert-file"))
	}
	return errors.Join(errs...)
}

func (o *Options) hasCertificateFile() bool {
	return o.Recommended.SecureServing.ServerCert.CertKey.CertFile != ""
}

func (o *Options) deployerSettings() podspec.DeployerSettings {
	settings := o.Deployer
	for _, variable := range o.DeployerEnv {
		name, value, _ := strings.Cut(variable, "=")
		settings.Env = append(settings.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return settings
}
