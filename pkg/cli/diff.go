package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func (p *plugin) diff() *cobra.Command {
	return &cobra.Command{
		Use:   "diff NAME [FROM [TO]]",
		Short: "Show what differs between two revisions",
		Long: "Compares the template, the strategy, the release plan and the copies of configuration.\n" +
			"FROM is by default the serving revision, and TO the latest. Of Secrets it shows which keys differ, and never a value.",
		Example: "  kubectl dc diff web\n  kubectl dc diff web 3\n  kubectl dc diff web 3 5",
		Args:    cobra.RangeArgs(1, 3), ValidArgsFunction: p.completeNames,
		RunE: p.online(func(ctx context.Context, args []string) error {
			config, err := p.get(ctx, args[0])
			if err != nil {
				return err
			}
			revisions, err := p.revisions(ctx, config)
			if err != nil {
				return err
			}
			from, to, err := chooseRevisions(config, revisions, args[1:])
			if err != nil {
				return err
			}
			var report bytes.Buffer
			err = p.client().Diff(ctx, &report, from, to)
			if report.Len() == 0 && err == nil {
				fmt.Fprintf(p.ErrOut, "Revisions %d and %d do not differ.\n", from.Number, to.Number)
			}
			_, writeErr := report.WriteTo(p.Out)
			return cmp.Or(err, writeErr)
		}),
	}
}

// chooseRevisions returns nil for from if no revision serves, as before a first rollout.
func chooseRevisions(config *appsv1.DeploymentConfig, revisions revision.List, numbers []string) (from, to *revision.Revision, _ error) {
	chosen := []*revision.Revision{revisions.Serving(), revisions.Newest()}
	for i, text := range numbers {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, nil, fmt.Errorf("%q is not the number of a revision", text)
		}
		if chosen[i] = revisions.Get(number); chosen[i] == nil {
			return nil, nil, fmt.Errorf("%s has no revision %d; 'kubectl dc history %[1]s' lists those that are kept", config.Name, number)
		}
	}
	if chosen[1] == nil {
		return nil, nil, fmt.Errorf("%s has no revision yet", config.Name)
	}
	return chosen[0], chosen[1], nil
}
