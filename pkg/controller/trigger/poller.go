package trigger

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
)

const (
	// jitter is the largest fraction by which an interval is shortened at random, so that polls spread out.
	jitter = 0.1
	// The interval doubles after each failure, up to these bounds.
	maxDoublings = 4
	maxBackoff   = 10 * time.Minute
)

// Query is a tag and the pull secrets to resolve it with. It counts towards its namespace's limits for that registry.
type Query struct {
	Tag, Namespace string
	// Secrets are names and Versions their resource versions, separated by spaces. A changed Secret thus makes a new query, which runs at once.
	Secrets, Versions string
}

// Poller asks registries in the background, once for all configs with the same query.
type Poller struct {
	locator *image.Locator
	wake    func(types.NamespacedName)

	lock  sync.Mutex
	polls map[Query]*poll
}

type poll struct {
	answer     *image.Answer
	answeredAt time.Time
	failures   int
	pace       float64
	asking     bool
	// users are the configs that follow the query. Each answer requeues them.
	users sets.Set[types.NamespacedName]
}

// NewPoller returns a poller that calls wake for each config that has a new answer.
func NewPoller(locator *image.Locator, wake func(types.NamespacedName)) *Poller {
	return &Poller{locator: locator, wake: wake, polls: map[Query]*poll{}}
}

// Poll returns the last answer and when to call again, and starts a lookup if one is due. It returns no answer that differs
// from the trigger's current image and is older than it, because that would move the trigger backwards.
func (p *Poller) Poll(ctx context.Context, config types.NamespacedName, query Query, interval time.Duration, current sighting) (*image.Answer, time.Duration) {
	p.lock.Lock()
	defer p.lock.Unlock()
	state := p.polls[query]
	if state == nil {
		state = &poll{users: sets.New[types.NamespacedName]()}
		p.polls[query] = state
	}
	state.users.Insert(config)

	answer, fresh := state.answer, time.Now().Add(-time.Duration(float64(interval)*(1-jitter)))
	if answer == nil || (answer.Failure != nil || answer.Image != current.image) && answer.AskedAt.Before(current.since) {
		answer = nil
		if current.since.After(fresh) {
			fresh = current.since
		}
	} else if wait := time.Until(state.nextAt(interval)); wait > 0 {
		return answer, wait
	}
	if !state.asking {
		state.asking = true
		go p.ask(controller.Background(ctx), state, query, fresh)
	}
	return answer, interval
}

// unfollow forgets a query once no config follows it.
func (p *Poller) unfollow(config types.NamespacedName, query Query) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if state := p.polls[query]; state != nil && state.users.Delete(config).Len() == 0 {
		delete(p.polls, query)
	}
}

func (s *poll) nextAt(interval time.Duration) time.Time {
	if s.failures == 0 {
		return s.answer.AskedAt.Add(time.Duration(float64(interval) * s.pace))
	}
	backoff := min(interval<<min(s.failures-1, maxDoublings), max(interval, maxBackoff))
	next := s.answeredAt.Add(time.Duration(float64(backoff) * s.pace))
	if retry := s.answer.Failure.RetryAt; retry.After(next) {
		return retry
	}
	return next
}

func (p *Poller) ask(ctx context.Context, state *poll, query Query, fresh time.Time) {
	var answer image.Answer
	if err := panics.Catch(ctx, func() { answer = p.locator.Ask(ctx, query.Tag, query.Namespace, strings.Fields(query.Secrets), fresh) }); err != nil {
		answer = image.Answer{Failure: &image.Failure{Reason: image.Unavailable, Message: err.Error()}, AskedAt: time.Now()}
	}

	p.lock.Lock()
	state.failures++
	// Do not back off for a missing tag: the registry is healthy, and the tag may be pushed at any time.
	if answer.Failure == nil || answer.Failure.Reason == image.NotFound {
		state.failures = 0
	}
	users := state.users.UnsortedList()
	state.answer, state.answeredAt, state.pace = &answer, time.Now(), 1-jitter*rand.Float64()
	state.asking = false
	p.lock.Unlock()
	for _, config := range users {
		p.wake(config)
	}
}
