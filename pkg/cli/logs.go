package cli

import (
	"context"
	"io"
	"math"

	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func (p *plugin) logs() *cobra.Command {
	command := &cobra.Command{
		Use:   "logs",
		Short: "Print the log of a rollout or of the application",
		Long: "While a rollout runs, or if it failed, this is its log with the output of its hooks.\n" +
			"Once it is complete, this is the log of one of its pods, unless --rollout is given.",
		Example: "  kubectl dc logs -f web\n  kubectl dc logs web --rollout --revision=2\n  kubectl dc logs web -c sidecar --tail=20",
	}
	var options appsv1.DeploymentLogOptions
	flags := command.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "Keep printing new lines")
	flags.BoolVar(&options.Rollout, "rollout", false, "Print the rollout's log even if it is complete")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "Start each line with its time")
	flags.StringVarP(&options.Container, "container", "c", "", "The container of the application's pod")
	number := flags.Int64("revision", 0, "The revision; the default is the latest")
	tail := flags.Int64("tail", -1, "Start this many lines before the end")
	since := flags.Duration("since", 0, "Leave out lines older than this")

	return p.forOne(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		if *number != 0 {
			options.Version = number
		}
		if *tail >= 0 {
			options.TailLines = tail
		}
		if *since != 0 {
			options.SinceSeconds = new(int64(math.Ceil(since.Seconds())))
		}
		stream, err := p.client().Log(ctx, config, &options)
		if err != nil {
			return err
		}
		defer stream.Close()
		_, err = io.Copy(p.raw.Out, stream)
		return err
	})
}
