package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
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
		if config.Spec.Paused && !*now {
			return fmt.Errorf("%s is paused, so an undo would not roll out; end its rollout with 'kubectl dc cancel', resume it first, or add --now", config.Name)
		}
		configs, version := p.configs(config.Namespace), config.Status.LatestVersion
		var undo change.Change
		err := retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 1}, func() error {
			proposed, err := configs.Rollback(ctx, config.Name, &appsv1.DeploymentConfigRollback{
				Name: config.Name, Spec: appsv1.DeploymentConfigRollbackSpec{Revision: *to, IncludeTemplate: true},
			}, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if proposed.Status.LatestVersion != version+1 {
				return errors.New("another rollout has started meanwhile; look at 'kubectl dc history' and try again")
			}
			undo = change.Of(proposed)
			undo.Now, undo.Reason, proposed.Spec.Paused = *now, reason, proposed.Spec.Paused && !*now
			undo.NoteOn(proposed)
			stored, err := configs.Update(ctx, proposed, metav1.UpdateOptions{DryRun: flags.option()})
			if err == nil {
				config = stored
			}
			return err
		})
		if err != nil {
			return err
		}
		if tags := trigger.Suspended(config); len(tags) > 0 {
			fmt.Fprintf(p.ErrOut, "The image trigger on %s is now manual; %s.\n", plain(strings.Join(tags, ", ")), plain(trigger.HowToResume(config)))
		}
		return p.report(flags, config, fmt.Sprintf("started revision %d with the template of revision %d", config.Status.LatestVersion, undo.BackTo))
	})
}
