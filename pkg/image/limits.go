package image

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
)

const (
	// perRegistry bounds the concurrent lookups at one registry, so that a slow registry blocks no other.
	perRegistry = 16
	// The limits of one namespace at one registry: concurrent lookups, and lookups a second.
	openPerNamespace  = 4
	ratePerNamespace  = 20
	burstPerNamespace = 100
	// openPerNamespaceInAll bounds a namespace's concurrent lookups over all registries, since it may name any number.
	openPerNamespaceInAll = 64
	// copiesPerNamespace bounds the tagImages hooks that run at once.
	copiesPerNamespace = 4
)

type namespaceAtRegistry struct{ namespace, registry string }

// shares keeps one namespace from using up a registry's rate limit, or the server's connections.
type shares struct {
	openAtRegistry, openInNamespace, copies *tenantlimit.Semaphores[string]
	open                                    *tenantlimit.Semaphores[namespaceAtRegistry]

	lock sync.Mutex
	// rates has a *rate.Limiter for each namespaceAtRegistry that has asked lately.
	rates *utilcache.Expiring
}

func newShares() *shares {
	return &shares{
		openAtRegistry: tenantlimit.NewSemaphores[string](perRegistry), openInNamespace: tenantlimit.NewSemaphores[string](openPerNamespaceInAll),
		copies: tenantlimit.NewSemaphores[string](copiesPerNamespace), open: tenantlimit.NewSemaphores[namespaceAtRegistry](openPerNamespace), rates: utilcache.NewExpiring(),
	}
}

func (s *shares) awaitLookup(ctx context.Context, namespace, registry string) (release func(), err error) {
	key := namespaceAtRegistry{namespace, registry}
	if releaseOwn, acquired := s.open.Acquire(ctx, key); acquired {
		if s.rateOf(key).Wait(ctx) == nil {
			if releaseInAll, acquired := s.openInNamespace.Acquire(ctx, namespace); acquired {
				return func() {
					releaseInAll()
					releaseOwn()
				}, nil
			}
		}
		releaseOwn()
	}
	return nil, &Failure{Reason: Throttled, Message: fmt.Sprintf(
		"the registry did not answer in time to this namespace's other triggers, whose share is %d requests at once and %d a second", openPerNamespace, ratePerNamespace)}
}

func (s *shares) rateOf(key namespaceAtRegistry) *rate.Limiter {
	s.lock.Lock()
	defer s.lock.Unlock()
	limiter, known := s.rates.Get(key)
	if !known {
		limiter = rate.NewLimiter(ratePerNamespace, burstPerNamespace)
	}
	s.rates.Set(key, limiter, time.Minute)
	return limiter.(*rate.Limiter)
}
