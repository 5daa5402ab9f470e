package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) undo() *cobra.Command {
	command := &cobra.Command{
		Use:   "undo",
		Short: "Roll out the template of an earlier revision",
		Long: "Rolls out the template of the newest complete revision before the latest that is not withdrawn, or of the one named.\n" +
			"Automatic image triggers become manual, so that they do not bring the unwanted image back.\n" +
			"With --now it also resumes a paused config, and skips steps, gates, checks and hooks.\n" +
			"That needs the right to approve, unless the revision is known to be good.",
		Example: "  kubectl dc undo web\n  kubectl dc undo web --now\n  kubectl dc undo web --to-revision=3 --dry-run -o yaml",
	}
	flags, to := addChange(command), command.Flags().Int64("to-revision", 0, "The revision to go back to")
	now := command.Flags().Bool("now", false, "Go back at once from any state, within the strategy's bounds")
	var reason string
	addReason(command, &reason)
	return p.forOne(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		config, backTo, err := p.client().Undo(ctx, config, userclient.Undo{To: *to, Now: *now, Reason: reason}, flags.option())
		if err != nil {
			return err
		}
		if tags := trigger.Suspended(config); len(tags) > 0 {
			fmt.Fprintf(p.ErrOut, "The image trigger on %s is now manual; %s.\n", plain(strings.Join(tags, ", ")), plain(trigger.HowToResume(config)))
		}
		return p.report(flags, config, fmt.Sprintf("started revision %d with the template of revision %d", config.Status.LatestVersion, backTo))
	})
}
