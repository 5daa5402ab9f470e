// Command bench measures the server against Deployments, and prints each figure beside its target.
// It uses the cluster of KUBECONFIG, on which the chart must be installed, or else starts a local one.
// It restarts the server and creates thousands of objects, so give it a cluster that nobody else uses.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
)

type part struct {
	name string
	run  func(*bench)
}

// The parts that raise the server's memory use for good come last.
var parts = []part{
	{"empty", (*bench).emptyServer}, {"api", (*bench).latency}, {"rollouts", (*bench).rollouts},
	{"plan", (*bench).plan}, {"detection", (*bench).detection}, {"host", (*bench).hostCost},
	{"fairness", (*bench).fairness}, {"churn", (*bench).churn}, {"history", (*bench).history}, {"dashboard", (*bench).dashboard}, {"growth", (*bench).growth},
}

func main() {
	b := &bench{}
	flag.StringVar(&b.address, "server", "", "HOST:PORT of a server with one replica, such as a port-forward, if its pod's address cannot be reached")
	flag.StringVar(&b.chartFile, "chart", "", "an SVG file to draw the rollouts in")
	flag.IntVar(&b.mostConfigs, "configs", 10_000, "how many configs the part growth ends with")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] [empty] [api] [rollouts] [plan] [detection] [host] [fairness] [churn] [history] [dashboard] [growth]")
		flag.PrintDefaults()
	}
	flag.Parse()
	log.SetFlags(0)
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			flag.Usage()
			log.Fatalf("there is no part %q", name)
		}
	}
	// Informers complain whenever the server restarts.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b.ctx = ctx
	err := b.run(flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// failure ends the benchmark from any depth, and is recovered in run so that it cleans up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) run(chosen []string) (err error) {
	defer func() {
		b.close()
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause
		default:
			panic(cause)
		}
	}()
	b.connect()
	for _, part := range parts {
		if len(chosen) == 0 || slices.Contains(chosen, part.name) {
			part.run(b)
		}
	}
	return nil
}

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// inParallel calls work with 0 to count-1, four at a time.
func inParallel(count int, work func(int) error) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	check(group.Wait())
}
