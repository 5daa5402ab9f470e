package deployer

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// NewCommand returns openshift-deploy.
func NewCommand() *cobra.Command {
	var until string
	command := &cobra.Command{
		Use:   "openshift-deploy",
		Short: "Roll out a DeploymentConfig's revision from inside its deployer pod",
		Long: "Rolls out the revision that " + podspec.NameVariable + " and " + podspec.NamespaceVariable + " name.\n" +
			"A call that stops early with --until is continued by the next one, which repeats no hook.",
		Example:       "  openshift-deploy --until=50% && ./smoke-test && openshift-deploy",
		Version:       version.Get(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(command *cobra.Command, _ []string) error {
			d := &Deployer{Namespace: os.Getenv(podspec.NamespaceVariable), Out: command.OutOrStdout(), Call: rollout.DeployerCall{
				Revision: os.Getenv(podspec.NameVariable), PodUID: types.UID(os.Getenv(podspec.PodUIDVariable)),
			}}
			var err error
			if d.Call.Until, err = rollout.ParseUntil(until); err != nil {
				return fmt.Errorf("--until %w", err)
			}
			if d.Namespace == "" || d.Call.Revision == "" {
				return fmt.Errorf("%s and %s must be set, as they are in a deployer pod", podspec.NameVariable, podspec.NamespaceVariable)
			}
			if d.connectTimeout, err = time.ParseDuration(cmp.Or(os.Getenv(podspec.ConnectTimeoutVariable), "0")); err != nil {
				return fmt.Errorf("%s: %w", podspec.ConnectTimeoutVariable, err)
			}
			if err := d.connect(); err != nil {
				return err
			}
			return d.Run(command.Context())
		},
	}
	command.Flags().StringVar(&until, "until", "", "Stop with success at start, after the pre or mid hook, or at a percentage of the pods such as 50%")
	return command
}

func (d *Deployer) connect() error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS, config.Burst, config.ContentType = 50, 100, runtime.ContentTypeProtobuf
	if d.Host, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	d.Configs, err = versioned.NewForConfig(config)
	return err
}
