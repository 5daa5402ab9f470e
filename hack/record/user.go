package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/stored"
)

// user works with the release in the recorded namespace.
type user struct {
	cluster *localcluster.Cluster
	core    corev1client.CoreV1Interface
	configs appsclient.DeploymentConfigInterface
	pods    corev1client.PodInterface
	// bin holds the release's commands.
	bin          string
	registryHost string
}

func newUser(ctx context.Context, cluster *localcluster.Cluster, bin, registryHost string) (*user, error) {
	core := cluster.Client.CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: stored.Namespace}}, metav1.CreateOptions{})
	return &user{
		cluster: cluster, core: core, pods: core.Pods(stored.Namespace), bin: bin, registryHost: registryHost,
		configs: versioned.NewForConfigOrDie(cluster.Config).AppsV1().DeploymentConfigs(stored.Namespace),
	}, err
}

// run returns the standard output of one of the release's commands.
func (u *user) run(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, filepath.Join(u.bin, program), args...)
	command.Env = slices.Concat(os.Environ(), env, []string{"KUBECONFIG=" + u.cluster.Kubeconfig})
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return output, nil
}

// plugin runs the release's kubectl dc in the recorded namespace.
func (u *user) plugin(ctx context.Context, args ...string) error {
	_, err := u.run(ctx, nil, "kubectl-dc", append(args, "--namespace", stored.Namespace)...)
	return err
}

// until polls, and retries errors: an object may not exist yet, and an update may conflict.
func until(ctx context.Context, condition func() (bool, error)) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 2*time.Minute, true, func(context.Context) (done bool, _ error) {
		done, last = condition()
		return done && last == nil, nil
	})
	if err != nil && last != nil {
		return fmt.Errorf("%w: %w", err, last)
	}
	return err
}
