package records

import (
	"context"
	"sync"
	"time"
)

// deletionEventTimeout bounds the wait for a deletion's event, in case the watch is just reconnecting.
const deletionEventTimeout = time.Second

// deletions passes the resource version of a deletion from the watch to Delete. The host's response to a DELETE lacks it.
type deletions struct {
	lock sync.Mutex
	// watches counts the open watches. Without one, no event will come.
	watches  int
	expected map[*deletion]struct{}
}

type deletion struct {
	of      *deletions
	at      location
	deleted uint64
	version chan uint64
}

func (d *deletions) watching(change int) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.watches += change
}

// expect registers a deletion. Call it before the request, because the event may arrive before the response.
func (d *deletions) expect(at location, deleted uint64) *deletion {
	d.lock.Lock()
	defer d.lock.Unlock()
	expected := &deletion{of: d, at: at, deleted: deleted, version: make(chan uint64, 1)}
	if d.watches == 0 {
		expected.version <- deleted
	}
	if d.expected == nil {
		d.expected = map[*deletion]struct{}{}
	}
	d.expected[expected] = struct{}{}
	return expected
}

// observe passes a DELETED event's version to the calls that wait for it, and reports whether there were any.
func (d *deletions) observe(at location, version uint64) (asked bool) {
	d.lock.Lock()
	defer d.lock.Unlock()
	for expected := range d.expected {
		if expected.at == at && expected.deleted < version {
			asked = true
			select {
			case expected.version <- version:
			default:
			}
		}
	}
	return asked
}

// await returns the deletion's version, or if no event comes, the last one that the object had.
func (d *deletion) await(ctx context.Context) uint64 {
	select {
	case version := <-d.version:
		return version
	case <-time.After(deletionEventTimeout):
	case <-ctx.Done():
	}
	return d.deleted
}

func (d *deletion) forget() {
	d.of.lock.Lock()
	defer d.of.lock.Unlock()
	delete(d.of.expected, d)
}
