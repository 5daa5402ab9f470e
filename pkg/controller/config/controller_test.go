package config

import (
	"testing"
	"time"

	"k8s.io/client-go/util/flowcontrol"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestOnlyTheCountsOfAHealthyRolloutWait(t *testing.T) {
	const soon, later = 100 * time.Millisecond, countSpacing
	morePods := func(in rollout.Input) { in.Revisions[1].Status.Replicas++ }
	for name, c := range map[string]struct {
		change     func(rollout.Input)
		sinceWrite time.Duration
		crowded    bool
		want       time.Duration
	}{
		"counts soon after a write": {morePods, soon, false, countSpacing - soon},
		"counts later":              {morePods, later, false, 0},
		"counts of many rollouts":   {morePods, later, true, countRetry},
		"no change":                 {func(rollout.Input) {}, soon, true, 0},
		"too few pods available":    {func(in rollout.Input) { in.Revisions[0].Status.AvailableReplicas = 0 }, soon, true, 0},
		"complete":                  {func(in rollout.Input) { in.Revisions[1].SetPhase(revision.Complete) }, soon, true, 0},
		"failed":                    {func(in rollout.Input) { in.Revisions[1].SetPhase(revision.Failed) }, soon, true, 0},
		"a new generation":          {func(in rollout.Input) { in.Config.Generation++ }, soon, true, 0},
	} {
		clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		controller := &Controller{Cache: cache.New(clock), CountUpdates: NewCountLimiter(clock)}
		if c.crowded {
			controller.CountUpdates = flowcontrol.NewFakeNeverRateLimiter()
		}
		config := fixture.Config("web", fixture.Replicas(4))
		in := rollout.Input{Config: config, Now: clock.Now(), Revisions: revision.List{
			fixture.Revision(config, 1, revision.Complete, 4), fixture.Revision(config, 2, revision.Running, 1),
		}}
		in.Revisions[0].Status.Replicas, in.Revisions[0].Status.AvailableReplicas, in.Revisions[1].Status.Replicas = 4, 4, 1
		config.Status = status.Next(in, nil)
		controller.Cache.WroteConfig(config)

		clock.Step(c.sinceWrite)
		c.change(in)
		if got := controller.statusDelay(in, controller.nextConfig(in)); got != c.want {
			t.Errorf("%s: the update waits for %s, want %s", name, got, c.want)
		}
	}
}
