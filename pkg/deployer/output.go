package deployer

import (
	"context"
	"io"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/transcript"
)

// output prints the rollout's log on a goroutine of its own, since following a hook blocks.
type output struct {
	newest chan *revision.Revision
	done   chan struct{}
	// earlier is the log as this call of the deployer found it.
	earlier []revision.LogEntry
	started bool
}

func newOutput(ctx context.Context, pods corev1client.PodInterface, out io.Writer) *output {
	o := &output{newest: make(chan *revision.Revision, 1), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		printer := &transcript.Printer{Pods: pods, Out: out}
		for r := range o.newest {
			if printer.Revision == nil && len(o.earlier) > 1 {
				printer.Skip(o.earlier)
			}
			printer.Revision = r
			state, _ := r.State()
			if err := printer.Print(ctx, state.Log, true); err != nil {
				return
			}
		}
	}()
	return o
}

// show never blocks: a newer state of the revision replaces one that has not been printed yet.
func (o *output) show(r *revision.Revision) {
	if !o.started {
		state, _ := r.State()
		o.earlier, o.started = state.Log, true
	}
	select {
	case <-o.newest:
	default:
	}
	o.newest <- r
}

func (o *output) finish(grace time.Duration) {
	close(o.newest)
	select {
	case <-o.done:
	case <-time.After(grace):
	}
}
