// Package chart installs, restarts, upgrades and removes the real chart, whose pods run as processes.
package chart

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/processnode"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

const (
	currentChart = "../../artifacts/chart"
	// The tag of the first release's image. Any other is the working tree's.
	firstTag = "first-release"
)

// rig is a case in a namespace of applications, on a cluster of its own.
type rig struct {
	*harness.Case
	// system runs commands in the server's namespace.
	system *harness.Case
	node   *processnode.Node
}

func start(t *testing.T) rig {
	t.Parallel()
	current, err := localcluster.Build()
	if err != nil {
		t.Fatal(err)
	}
	first, err := release.First.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	node, err := processnode.Start(t.Context(), func(image string) string {
		if strings.HasSuffix(image, ":"+firstTag) {
			return filepath.Join(first, "apiserver")
		}
		return filepath.Join(current, "apiserver")
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Stop)
	t.Cleanup(func() {
		if pods := node.Pods(); t.Failed() {
			for _, pod := range pods[max(len(pods)-4, 0):] {
				t.Logf("the end of the log of %s:\n%s", pod.Name, pod.Tail())
			}
		}
	})
	c := harness.Cluster{Kubeconfig: node.Kubeconfig, Config: node.Config}.Case(t)
	system := *c
	system.Namespace = localcluster.Namespace
	return rig{c, &system, node}
}

// helm runs a Helm command, and waits until just the pods that it asks for run and serve.
func (r rig) helm(args string) {
	r.Helper()
	r.system.Run("helm " + args)
	r.awaitServer()
}

func (r rig) awaitServer() {
	r.Helper()
	r.system.Run("kubectl rollout status deployment/dc-apiserver")
	r.Until("every pod that runs serves", func() bool {
		return !slices.ContainsFunc(r.node.Pods(), func(pod *processnode.Pod) bool { return pod.Running() != pod.Serving() })
	})
	r.Until("the API is served", func() bool { return r.node.Served(r.Context()) == nil })
}

// repeat calls step with 1, 2 and so on until stop is called. An error from it fails the test.
func (r rig) repeat(step func(count int) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for count := 1; ctx.Err() == nil; count++ {
			if err := step(count); err != nil && ctx.Err() == nil {
				r.Errorf("step %d: %v", count, err)
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}
