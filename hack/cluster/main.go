// Command cluster runs the project on a local cluster.
//
//	cluster demo             show three rollouts, with simulated pods, and stop
//	cluster dev              stay up, with a small fleet of simulated pods, until interrupted
//	cluster real COMMAND...  run a command against real containers; hack/with-cluster.sh prepares for this
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/showcase"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 1 && args[0] == "real" {
		return withRealNode(ctx, args[1:])
	}
	use, known := map[string]func(context.Context, *shell) error{"demo": demo, "dev": dev}[strings.Join(args, " ")]
	if !known {
		return errors.New("usage: cluster demo | dev | real COMMAND [ARGS]")
	}
	fmt.Println("Starting a real kube-apiserver, kube-controller-manager and dc-apiserver. The first build takes minutes.")
	fmt.Println("The node is simulated: pods report a status, and no container runs.")
	cluster, _, err := localcluster.StartWithServer(ctx, localcluster.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s, err := newShell(ctx, cluster)
	if err != nil {
		return err
	}
	return use(ctx, s)
}

func dev(ctx context.Context, s *shell) error {
	fmt.Println("Filling the namespaces shop, billing and internal with a small fleet.")
	if err := showcase.Fill(ctx, s.cluster); err != nil {
		return err
	}
	fmt.Printf("\nThe cluster is up, and its logs are in %s. In another terminal:\n\n", s.cluster.Dir)
	fmt.Printf("  export KUBECONFIG=%s\n  export PATH=%s:$PATH\n  kubectl dc dashboard\n\n", s.cluster.Kubeconfig, s.path)
	fmt.Println(`An image with "broken" in its name never becomes ready. Ctrl-C stops the cluster and deletes its data.`)
	<-ctx.Done()
	return nil
}
