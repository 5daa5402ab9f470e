package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	requestsPerSecond = 100
	servingBadShare   = 0.005
)

// site is a fleet under a simulated load, which each config's ready pods share evenly.
type site struct {
	*fleet
	replicas int
	// badShare is the share of requests that a pod of the second revision fails.
	badShare atomic.Pointer[float64]

	counting sync.Mutex
	// slots has, for each config, its pods in the order in which they became ready. Each slot is a target of Prometheus.
	slots map[string][]*podCounters
}

type podCounters struct {
	name            string
	good, bad       int
	ready, isCanary bool
	first, last     time.Time
}

func (b *bench) newSite(configs, replicas int, check string) *site {
	s := &site{fleet: b.newFleet(&configResource, workload{count: configs, replicas: replicas}), replicas: replicas, slots: map[string][]*podCounters{}}
	s.setting.metadata = fmt.Sprintf(`"annotations":{%q:%q}`, extension.ReleaseAnnotation, "{steps: [{pods: 1, for: 1h}], checks: [{name: errors, "+check+"}]}")
	s.badShare.Store(new(0.2))
	ctx, stopLoad := context.WithCancel(b.ctx)
	stopInformers := s.stop
	s.stop = func() {
		stopLoad()
		stopInformers()
	}
	const tick = 100 * time.Millisecond
	go wait.NonSlidingUntilWithContext(ctx, func(context.Context) { s.send(int(requestsPerSecond * tick / time.Second)) }, tick)
	return s
}

// send gives each config this many requests.
func (s *site) send(requests int) {
	s.counting.Lock()
	defer s.counting.Unlock()
	ready := map[string][]*podCounters{}
	for _, slots := range s.slots {
		for _, counters := range slots {
			counters.ready = false
		}
	}
	for _, object := range s.pods.List() {
		pod := object.(*corev1.Pod)
		if config := pod.Labels[revision.PodConfigLabel]; revision.PodReady(pod) {
			at := slices.IndexFunc(s.slots[config], func(counters *podCounters) bool { return counters.name == pod.Name })
			if at < 0 {
				at = len(s.slots[config])
				s.slots[config] = append(s.slots[config], &podCounters{name: pod.Name, isCanary: pod.Labels[revision.PodRevisionLabel] == revision.Name(config, 2), first: time.Now()})
			}
			counters := s.slots[config][at]
			counters.ready, counters.last, ready[config] = true, time.Now(), append(ready[config], counters)
		}
	}
	for _, pods := range ready {
		for range requests {
			counters, share := pods[rand.IntN(len(pods))], servingBadShare
			if counters.isCanary {
				share = *s.badShare.Load()
			}
			if rand.Float64() < share {
				counters.bad++
			} else {
				counters.good++
			}
		}
	}
}

// targets returns the handler of each path to scrape: one for each replica and one for the canary.
func (s *site) targets() map[string]http.HandlerFunc {
	handlers := map[string]http.HandlerFunc{}
	for i := range s.count {
		for slot := range s.replicas + 1 {
			handlers[fmt.Sprint("/", s.namespace, "/", i, "/", slot)] = func(w http.ResponseWriter, _ *http.Request) {
				s.counting.Lock()
				defer s.counting.Unlock()
				if slots := s.slots[nameOf(i)]; slot < len(slots) && slots[slot].ready {
					const series = "requests_total{namespace=%q,pod=%q,code=\"%d\"} %d\n"
					fmt.Fprintf(w, series, s.namespace, slots[slot].name, http.StatusOK, slots[slot].good)
					fmt.Fprintf(w, series, s.namespace, slots[slot].name, http.StatusInternalServerError, slots[slot].bad)
				}
			}
		}
	}
	return handlers
}

// awaitStopped returns the medians of how long each canary got requests, and of how many it failed.
func (s *site) awaitStopped() (time.Duration, int) {
	var (
		spans  []time.Duration
		failed []int
	)
	s.await("every canary is stopped", func() bool {
		s.counting.Lock()
		defer s.counting.Unlock()
		spans, failed = nil, nil
		for _, slots := range s.slots {
			for _, counters := range slots {
				if counters.isCanary && !counters.ready {
					spans, failed = append(spans, counters.last.Sub(counters.first)), append(failed, counters.bad)
				}
			}
		}
		return len(spans) == s.count
	})
	return median(spans), median(failed)
}
