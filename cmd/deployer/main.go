// Command deployer runs one rollout inside a pod. The image installs it as openshift-deploy.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/deployer"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := deployer.NewCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		writeTerminationMessage(err)
		os.Exit(1)
	}
}

// writeTerminationMessage puts the error into the config's conditions. Outside a pod there is no such file.
func writeTerminationMessage(cause error) {
	if file, err := os.OpenFile(corev1.TerminationMessagePathDefault, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		fmt.Fprintln(file, "error:", cause)
		file.Close()
	}
}
