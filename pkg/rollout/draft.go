package rollout

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// draft collects what one pass decides. Nothing in it takes effect until commit turns it into actions.
type draft struct {
	// target and state are copies of the stored ones, and fleet has the sizes to ask for.
	target *revision.Revision
	state  revision.State
	fleet  fleet
	// Result holds the actions that precede the revisions' updates, and events those that follow.
	Result
	events []Action
	now    time.Time
}

func newDraft(o *observed) *draft {
	d := &draft{fleet: o.counts, now: o.Now}
	if d.requeueAfter(o.counts.nextAvailable); o.target != nil {
		d.target = o.target.Copy()
	}
	if o.stored.Stage != "" {
		d.state, _ = o.target.State() // loadRollout has read it, and this is a copy.
	}
	return d
}

// resize asks for the sizes of next, and logs the changes.
func (d *draft) resize(o *observed, next fleet) {
	var leaving []int64
	for i, old := range o.others {
		before := d.fleet.from[i].specReplicas
		// An earlier pass scaled it to zero and postponed the log line: see writeDelay.
		if before == 0 && slices.Contains(d.state.Leaving, old.Number) {
			before = 1
		}
		if d.logResize(old.Name, before, next.from[i].specReplicas); next.from[i].specReplicas > 0 {
			leaving = append(leaving, old.Number)
		}
	}
	d.state.Leaving = leaving
	d.logResize(d.target.Name, d.fleet.to.specReplicas, next.to.specReplicas)
	d.fleet = next
}

// resizeTo calls resize only if a size changes, and reports whether one did.
func (d *draft) resizeTo(o *observed, next fleet) bool {
	if next.sameSizes(d.fleet) {
		return false
	}
	d.resize(o, next)
	d.state.Refusal = "" // If the API server refuses the resize again, this is not stored either.
	return true
}

func (d *draft) logResize(name string, before, after int) {
	switch {
	case after > before:
		d.log("--> Scaling %s up to %d", name, after)
	case after < before:
		d.log("--> Scaling %s down to %d", name, after)
	}
}

func (d *draft) log(format string, args ...any) {
	d.state.Append(revision.LogEntry{At: d.now, Text: fmt.Sprintf(format, args...)})
}

func (d *draft) event(kind, reason, format string, args ...any) {
	d.events = append(d.events, Event{kind, reason, revision.OneLine(fmt.Sprintf(format, args...))})
}

func pods(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return strconv.Itoa(count) + " pods"
}
