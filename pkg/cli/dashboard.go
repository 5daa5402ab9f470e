package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	restclient "k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/dashboard"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) dashboard() *cobra.Command {
	command := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a web page with all configs and their releases, on this machine",
		Long: "Prints an address to open, and serves until it is interrupted. The page acts with your kubeconfig,\n" +
			"so treat the address as you treat that. It shows every namespace that you may see, or those that -n names.",
		Example: "  kubectl dc dashboard\n  kubectl dc dashboard -n shop,billing --port=8090",
		Args:    cobra.NoArgs,
	}
	port := command.Flags().Uint16("port", 0, "The port on 127.0.0.1; 0 is any free one")
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "Show every namespace that you may see, even with -n")
	command.RunE = p.online(func(ctx context.Context, _ []string) error {
		options, err := p.dashboardOptions()
		if err != nil {
			return err
		}
		if !*everywhere {
			options.Namespaces = strings.FieldsFunc(*p.flags.Namespace, func(r rune) bool { return r == ',' || r == ' ' })
		}
		// The page says when a watch is lost. The informers' own complaints would bury the address.
		ctx = klog.NewContext(ctx, klog.Logger{})
		page, err := dashboard.Listen(ctx, options, int(*port))
		if err != nil {
			return err
		}
		fmt.Fprintln(p.ErrOut, "Open this address. Ctrl-C stops the dashboard.")
		fmt.Fprintln(p.Out, page.URL())
		return page.Serve(ctx)
	})
	return command
}

func (p *plugin) dashboardOptions() (dashboard.Options, error) {
	kubeconfig, rawErr := p.flags.ToRawKubeConfigLoader().RawConfig()
	config, err := p.flags.ToRESTConfig()
	if err = cmp.Or(rawErr, err); err != nil {
		return dashboard.Options{}, err
	}
	// Protobuf, because a large fleet takes several times as long to read as JSON.
	config = restclient.CopyConfig(config)
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	apps, err := appsclient.NewForConfig(config)
	name := cmp.Or(*p.flags.Context, kubeconfig.CurrentContext)
	options := dashboard.Options{Client: userclient.Client{Kube: p.kube, Apps: apps}, Cluster: cmp.Or(name, config.Host), Known: []string{p.namespace}}
	for _, other := range kubeconfig.Contexts {
		if current := kubeconfig.Contexts[name]; current != nil && other.Cluster == current.Cluster && other.Namespace != "" {
			options.Known = append(options.Known, other.Namespace)
		}
	}
	return options, err
}
