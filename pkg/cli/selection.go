package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// work is what a command does with one config.
type work func(context.Context, *appsv1.DeploymentConfig) error

var configKinds = []string{"dc", "deploymentconfig", "deploymentconfigs"}

// nameOf reads NAME or KIND/NAME.
func nameOf(arg string, kinds []string) (string, error) {
	kind, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		name = arg
	}
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	if qualified && !slices.Contains(kinds, kind) || len(utilvalidation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%q is neither a name nor %s/NAME", arg, kinds[0])
	}
	return name, nil
}

func (p *plugin) get(ctx context.Context, arg string) (*appsv1.DeploymentConfig, error) {
	name, err := nameOf(arg, configKinds)
	if err != nil {
		return nil, err
	}
	return p.configs(p.namespace).Get(ctx, name, metav1.GetOptions{})
}

// update stores a change, and makes it anew after a conflict.
func (p *plugin) update(ctx context.Context, config *appsv1.DeploymentConfig, dry dryRun, change func(*appsv1.DeploymentConfig) error) (updated *appsv1.DeploymentConfig, _ error) {
	configs := p.configs(config.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := configs.Get(ctx, config.Name, metav1.GetOptions{})
		if err == nil {
			err = change(current)
		}
		if err == nil {
			updated, err = configs.Update(ctx, current, metav1.UpdateOptions{DryRun: dry.option()})
		}
		return err
	})
	return updated, err
}

// forOne sets up a command that takes the name of one config.
func (p *plugin) forOne(command *cobra.Command, do work) *cobra.Command {
	command.Use += " NAME"
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), p.completeNames
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		config, err := p.get(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, config)
	})
	return command
}

// selection picks configs by name, by label or all at once.
type selection struct {
	selector           string
	all, allNamespaces bool
}

func (s *selection) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&s.selector, "selector", "l", "", "Take the configs that match this label selector")
	flags.BoolVar(&s.all, "all", false, "Take all configs of the namespace")
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Take the configs of all namespaces")
}

func (s *selection) broad() bool { return s.selector != "" || s.all || s.allNamespaces }

// forEach sets up a command that takes any number of configs.
func (p *plugin) forEach(command *cobra.Command, do work) *cobra.Command {
	var chosen selection
	chosen.addFlags(command.Flags())
	command.Use += " (NAME... | -l SELECTOR | --all | -A)"
	command.ValidArgsFunction = p.completeNames
	command.RunE = p.online(func(ctx context.Context, args []string) error { return p.visit(ctx, chosen, args, do) })
	return command
}

// visit carries on past a failure, and returns them all.
func (p *plugin) visit(ctx context.Context, chosen selection, args []string, do work) error {
	if chosen.broad() == (len(args) > 0) {
		return errors.New("give either names, or -l, --all or -A")
	}
	var errs []error
	try := func(config *appsv1.DeploymentConfig) {
		if err := do(ctx, config); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", p.label(config), err))
		}
	}
	for _, arg := range args {
		if config, err := p.get(ctx, arg); err != nil {
			errs = append(errs, err)
		} else {
			try(config)
		}
	}
	if chosen.broad() {
		list, err := p.configs(p.scope(chosen.allNamespaces)).List(ctx, metav1.ListOptions{LabelSelector: chosen.selector})
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			return errors.New("no config matches")
		}
		for i := range list.Items {
			try(&list.Items[i])
		}
	}
	return errors.Join(errs...)
}

func (p *plugin) scope(allNamespaces bool) string {
	if allNamespaces {
		return metav1.NamespaceAll
	}
	return p.namespace
}

// label names an object, with its namespace if that is not the current one.
func (p *plugin) label(object metav1.Object) string {
	if object.GetNamespace() == p.namespace {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}

func (p *plugin) completeNames(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if p.connect() != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	list, err := p.configs(p.namespace).List(command.Context(), metav1.ListOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var names []string
	for _, config := range list.Items {
		if name := typed[:strings.IndexByte(typed, '/')+1] + config.Name; strings.HasPrefix(name, typed) && !slices.Contains(args, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
