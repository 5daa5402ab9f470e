package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// watchList prints each config, and again when what is printed of it changes. The watch outlasts restarts of the server.
func (p *plugin) watchList(ctx context.Context, o listFlags) error {
	// An informer would retry a refusal for ever.
	if _, err := p.configs(p.scope(o.everywhere)).List(ctx, metav1.ListOptions{LabelSelector: o.selector, Limit: 1}); err != nil {
		return err
	}
	source := cache.NewFilteredListWatchFromClient(p.apps.AppsV1().RESTClient(), "deploymentconfigs", p.scope(o.everywhere),
		func(options *metav1.ListOptions) { options.LabelSelector = o.selector })
	// This writer keeps its columns' widths from one flush to the next.
	table, shown := printers.GetNewTabWriter(p.Out), map[types.UID]string{}
	printRow := func(cells []string) error {
		writeRow(table, cells)
		return table.Flush()
	}
	if o.printer == nil {
		writeRow(table, o.headings())
	}
	_, err := watchtools.UntilWithSync(ctx, source, &appsv1.DeploymentConfig{}, nil, func(event watch.Event) (bool, error) {
		config, isConfig := event.Object.(*appsv1.DeploymentConfig)
		if !isConfig {
			return false, nil
		}
		word, cause := health.Of(config)
		summary, before := fmt.Sprint(health.Ready(config), word, cause, config.Status.LatestVersion), shown[config.UID]
		if delete(shown, config.UID); event.Type == watch.Deleted || !o.wants(config) {
			return false, nil
		}
		if shown[config.UID] = summary; summary == before {
			return false, nil
		}
		if o.printer != nil {
			return false, o.printer.PrintObj(config.DeepCopy(), p.Out)
		}
		revisions, err := p.revisions(ctx, config)
		if apierrors.IsForbidden(err) {
			return false, err
		}
		return false, printRow(o.cells(config, revisions))
	})
	if ctx.Err() == nil {
		return err
	}
	return nil // An interrupt is how a watch ends.
}
