package main

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// changeLeader ends the leader, and returns the time until its successor has rolled out a change to the fleet's first config.
func (b *bench) changeLeader(f *fleet, crash bool) time.Duration {
	replicas := len(must(b.scrapeReplicas()))
	start := time.Now()
	if b.local != nil {
		b.local.Signal(map[bool]os.Signal{false: syscall.SIGTERM, true: os.Kill}[crash])
		check(b.local.Start())
	} else {
		b.deleteLeader(crash)
	}
	f.version++
	b.await("the change is accepted", func() bool { return f.changeTemplate(0, f.version) == nil })
	f.awaitVersion(0, 1, f.version)
	took := time.Since(start)
	b.await("all replicas are back, and the controllers are idle", func() bool {
		time.Sleep(time.Second) // A scrape costs the leader a pass over all configs.
		found, err := b.scrapeReplicas()
		return err == nil && len(found) == replicas && slices.ContainsFunc(found, samples.leadsAndIsIdle)
	})
	return took
}

// deleteLeader returns once the leader's controllers have stopped. A pod that is deleted gives up its lease,
// so for a crash the lease goes to a holder that never renews it.
func (b *bench) deleteLeader(crash bool) {
	pods := b.serverPods()
	leases := b.kube.CoordinationV1().Leases(pods[0].Namespace)
	holder := func() string {
		return *must(leases.Get(b.ctx, version.Component, metav1.GetOptions{})).Spec.HolderIdentity
	}
	identity := holder()
	// On the embedded etcd the lease's holder is not a pod name. There is only one pod then, so it is the leader.
	leader := pods[max(slices.IndexFunc(pods, func(pod corev1.Pod) bool { return strings.HasPrefix(identity, pod.Name+"_") }), 0)]
	if crash {
		must(leases.Patch(b.ctx, version.Component, types.MergePatchType, []byte(`{"spec":{"holderIdentity":"crashed"}}`), metav1.PatchOptions{}))
		// Wait for the leader to see the new holder at its next renewal. Before that, it would still release the lease on exit.
		time.Sleep(5 * time.Second)
	}
	check(b.kube.CoreV1().Pods(leader.Namespace).Delete(b.ctx, leader.Name, metav1.DeleteOptions{}))
	if !crash {
		b.await("the leader has given up the lease", func() bool { return holder() != identity })
		return
	}
	// The lease will not show when its controllers have stopped.
	b.await("the leader has stopped its controllers", func() bool {
		own, err := b.scrapePod(&leader)
		return err != nil || !own.leads()
	})
}
