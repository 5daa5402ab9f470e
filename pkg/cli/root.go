// Package cli is `kubectl dc`, with one file for each command.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	imageclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/image/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// plugin is what all commands share. The clients are there once connect has run.
type plugin struct {
	// IOStreams escape control characters. raw is for applications' logs, and for our own drawing.
	genericiooptions.IOStreams
	raw   genericiooptions.IOStreams
	flags *genericclioptions.ConfigFlags

	kube      kubernetes.Interface
	apps      versioned.Interface
	images    imageclient.Interface
	namespace string
}

// NewCommand returns the plugin's root command.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	escaping := genericiooptions.IOStreams{In: streams.In, Out: printable.Writer(streams.Out), ErrOut: printable.Writer(streams.ErrOut)}
	p := &plugin{IOStreams: escaping, raw: streams, flags: genericclioptions.NewConfigFlags(true)}
	warnings := restclient.NewWarningWriter(p.ErrOut, restclient.WarningWriterOptions{Deduplicate: true})
	p.flags.WrapConfigFn = func(config *restclient.Config) *restclient.Config {
		config.QPS, config.Burst, config.WarningHandler = 100, 200, warnings
		return config
	}
	root := &cobra.Command{
		Use:           "kubectl-dc",
		Short:         "Work with DeploymentConfigs",
		Version:       version.Get(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl dc"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	p.flags.AddFlags(root.PersistentFlags())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Daily work:", p.list(), p.dashboard(), p.latest(), p.status(), p.diff(), p.approve(), p.reject(), p.override(), p.history(), p.undo(), p.cancel(), p.retry(), p.pause(), p.resume(), p.logs(), p.describe())
	group("Changing and entering pods:", p.set(), p.restart(), p.exec(), p.portForward())
	group("Images:", p.refresh(), p.tag())
	group("Housekeeping:", p.prune(), p.delete(), p.notify())
	group("Moving in and out:", p.importManifests(), p.check(), p.adopt(), p.export())
	return root
}

// PrintError prints one line for each of the errors that err joins.
func PrintError(out io.Writer, err error) {
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(out, "error:", plain(strings.TrimSuffix(line, "\n")))
	}
}

func (p *plugin) connect() (err error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return err
	}
	if p.namespace, _, err = p.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	if p.kube, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if p.images, err = imageclient.NewForConfig(config); err != nil {
		return err
	}
	p.apps, err = versioned.NewForConfig(config)
	return err
}

// online makes a command's RunE from work that needs the cluster.
func (p *plugin) online(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := p.connect(); err != nil {
			return err
		}
		return work(command.Context(), args)
	}
}

func (p *plugin) client() userclient.Client {
	return userclient.Client{Kube: p.kube, Apps: p.apps.AppsV1()}
}

func (p *plugin) configs(namespace string) appsclient.DeploymentConfigInterface {
	return p.apps.AppsV1().DeploymentConfigs(namespace)
}

func (p *plugin) revisions(ctx context.Context, config *appsv1.DeploymentConfig) (revision.List, error) {
	return revision.Fetch(ctx, p.kube.CoreV1(), config)
}

// pollInterval is how often a command that waits looks again.
const pollInterval = 250 * time.Millisecond

// withTimeout takes zero for no limit, as kubectl does.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
