package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// hostCost reads the host's etcd, so it always runs on a local cluster of its own.
func (b *bench) hostCost() {
	const objects, rollouts = 20, 5
	local := &bench{ctx: b.ctx}
	defer local.close()
	host := must(clientv3.New(clientv3.Config{Endpoints: []string{local.startLocal().Etcd}}))
	defer host.Close()

	fmt.Printf("\nWhat one rollout of 2 simulated pods, with a template of %.1f kB, costs the host's etcd\n", templateKB())
	fmt.Printf("%-11s %7s %12s %9s\n", "", "writes", "KiB written", "KiB kept")
	for _, kind := range []struct {
		name     string
		resource *schema.GroupVersionResource
	}{{"config", &configResource}, {"Deployment", &deploymentResource}} {
		f := local.newFleet(kind.resource, workload{replicas: 2})
		f.realSize = true
		f.grow(objects)
		meter := etcdMeter{b.ctx, host, []byte("/" + f.namespace + "/")}
		from, before := meter.stored()
		for range rollouts {
			f.roll(objects)
		}
		to, after := meter.stored()
		writes, written := meter.written(from, to)
		const all = objects * rollouts
		fmt.Printf("%-11s %7.1f %12.1f %9.1f\n", kind.name, float64(writes)/all, float64(written)/all/1024, float64(after-before)/all/1024)
		f.stop()
	}
}

// etcdMeter counts the keys and values of one namespace.
type etcdMeter struct {
	ctx       context.Context
	client    *clientv3.Client
	namespace []byte
}

const registryPrefix = "/registry/"

// stored leaves out events, which expire.
func (m etcdMeter) stored() (revision int64, size int) {
	time.Sleep(3 * time.Second) // Events are sent in the background.
	found := must(m.client.Get(m.ctx, registryPrefix, clientv3.WithPrefix()))
	for _, pair := range found.Kvs {
		if bytes.Contains(pair.Key, m.namespace) && !bytes.HasPrefix(pair.Key, []byte(registryPrefix+"events/")) {
			size += len(pair.Key) + len(pair.Value)
		}
	}
	return found.Header.Revision, size
}

// written is what etcd holds in its history until the next compaction.
func (m etcdMeter) written(from, to int64) (writes, size int) {
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	for changes := range m.client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(from+1)) {
		check(changes.Err())
		for _, change := range changes.Events {
			if bytes.Contains(change.Kv.Key, m.namespace) {
				writes, size = writes+1, size+len(change.Kv.Key)+len(change.Kv.Value)
			}
			if change.Kv.ModRevision >= to {
				return writes, size
			}
		}
	}
	panic(failure{context.Cause(ctx)})
}
