package main

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	policyclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/policy/versioned"
)

// withPolicies times a rollout without and with policies, in turns. All of them select every namespace, and none holds anything now.
func (b *bench) withPolicies(lone *fleet) {
	const count, rounds, runs = 100, 3, 21
	policies := policyclient.NewForConfigOrDie(b.config).PolicyV1().ReleasePolicies()
	ours := metav1.ListOptions{LabelSelector: "bench"}
	remove := func() { check(policies.DeleteCollection(context.WithoutCancel(b.ctx), metav1.DeleteOptions{}, ours)) }
	b.cleanups = append(b.cleanups, remove)
	settle := func() {
		time.Sleep(5 * time.Second)
		b.await("the controllers are idle", func() bool { return b.leader().leadsAndIsIdle() })
	}
	writes := func() float64 {
		host := parse(must(b.kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx)))
		return b.requests().configWrites + host.sum("apiserver_request_total", `verb="PUT"`, `resource="releasepolicies"`)
	}
	var (
		without, with []time.Duration
		idleWrites    float64
	)
	for range rounds {
		settle()
		without = append(without, lone.typical(runs, 1))
		inParallel(count, func(i int) error {
			_, err := policies.Create(b.ctx, &policyv1.ReleasePolicy{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bench-", i), Labels: map[string]string{ours.LabelSelector: ""}},
				Spec: policyv1.ReleasePolicySpec{Freezes: []policyv1.Freeze{
					{Schedule: fmt.Sprintf("0 16 * * %d", (time.Now().Weekday()+3)%7), Duration: "12h", TimeZone: "Europe/Berlin"},
				}},
			}, metav1.CreateOptions{})
			return err
		})
		settle()
		with = append(with, lone.typical(runs, 1))
		settle()
		before := writes()
		time.Sleep(idlePeriod)
		idleWrites += writes() - before
		remove()
	}
	fmt.Printf("With %d policies, one rollout takes %.3f s instead of %.3f s (target: under a tenth more), and there are %.0f idle writes\n",
		count, median(with).Seconds(), median(without).Seconds(), idleWrites)
}
