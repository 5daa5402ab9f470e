package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// freeze is a single span, or else a schedule.
type freeze struct {
	from, until time.Time
	// schedule and duration are on the clock of zone, read as if it were UTC. Such a clock skips no start when daylight saving time begins.
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
	reason   string
}

const longestFreeze = 366 * 24 * time.Hour

var fiveFields = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// parseFreeze's error starts with the name of the field.
func parseFreeze(written policyv1.Freeze) (f freeze, err error) {
	f.reason, f.zone = revision.OneLine(written.Reason), time.UTC
	if written.Schedule == "" {
		if written.From == nil || written.Until == nil {
			return f, errors.New("from: give either from and until, or schedule and duration")
		}
		f.from, f.until = written.From.Time, written.Until.Time
		return f, nil
	}
	if f.zone, err = time.LoadLocation(written.TimeZone); err != nil || f.zone == time.Local {
		return f, fmt.Errorf("timeZone: %q is not a time zone, such as Europe/Berlin", written.TimeZone)
	}
	if f.duration, err = time.ParseDuration(string(written.Duration)); err != nil || f.duration < time.Minute || f.duration > longestFreeze {
		return f, fmt.Errorf("duration: must be from 1m to %.0fh", longestFreeze.Hours())
	}
	if strings.Contains(written.Schedule, "=") {
		return f, errors.New("schedule: name the time zone in timeZone")
	}
	if f.schedule, err = fiveFields.Parse("TZ=UTC " + written.Schedule); err != nil {
		return f, fmt.Errorf("schedule: %w", err)
	}
	// The parser looks five years ahead, and any date occurs within that time of a leap year's start.
	if f.schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return f, errors.New("schedule: there is no such date")
	}
	return f, nil
}

// reading returns what the zone's clock shows at an instant.
func (f freeze) reading(at time.Time) time.Time {
	_, offset := at.In(f.zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// highestReading stands still while the clock repeats an hour, so that no freeze has a gap or occurs twice.
func (f freeze) highestReading(at time.Time) time.Time {
	changed, _ := at.In(f.zone).ZoneBounds()
	return slices.MaxFunc([]time.Time{f.reading(at), f.reading(changed.Add(-time.Nanosecond))}, time.Time.Compare)
}

// instant returns when the clock first shows this reading, or jumps past it.
func (f freeze) instant(reading time.Time) time.Time {
	dayBefore := reading.Add(-24 * time.Hour)
	at := reading.Add(dayBefore.Sub(f.reading(dayBefore)))
	if f.reading(at).Equal(reading) {
		return at
	}
	changed, _ := at.In(f.zone).ZoneBounds()
	return slices.MaxFunc([]time.Time{changed, at.Add(reading.Sub(f.reading(at)))}, time.Time.Compare)
}

// window returns the first span that ends after this time. It is zero if there is none.
func (f freeze) window(at time.Time) (from, until time.Time) {
	if f.schedule == nil {
		if f.until.After(at) {
			return f.from, f.until
		}
		return time.Time{}, time.Time{}
	}
	start := f.schedule.Next(f.highestReading(at).Add(-f.duration))
	if start.IsZero() {
		return time.Time{}, time.Time{}
	}
	return f.instant(start), f.instant(start.Add(f.duration))
}

func (f freeze) endAfter(at time.Time) (until time.Time, frozen bool) {
	from, until := f.window(at)
	return until, !until.IsZero() && !from.After(at)
}

// maxJoinedWindows bounds the search for the end of freezes that follow each other without a gap.
const maxJoinedWindows = 5000

// FreezeAt returns the freeze that is in force. Its end is when no freeze of any policy is.
func (s Set) FreezeAt(now time.Time) Hold {
	first, named := s.covering(now)
	if first == nil {
		return Hold{}
	}
	hold, end := Hold{Reason: appsv1.ReasonFrozen, Until: now}, "with no end in sight"
	for f, windows := first, 0; windows < maxJoinedWindows; windows++ {
		if until, frozen := f.endAfter(hold.Until); frozen {
			hold.Until = until
		} else if f, _ = s.covering(hold.Until); f == nil {
			end = "until " + hold.Until.In(first.zone).Format(time.RFC3339)
			break
		}
	}
	if hold.Message = fmt.Sprintf("the ReleasePolicy %s has frozen releases %s", named, end); first.reason != "" {
		hold.Message += " (" + first.reason + ")"
	}
	return hold
}

func (s Set) covering(at time.Time) (_ *freeze, policyName string) {
	for _, p := range s {
		for i := range p.freezes {
			if _, frozen := p.freezes[i].endAfter(at); frozen {
				return &p.freezes[i], p.Name
			}
		}
	}
	return nil, ""
}

// NextChange is the time until a freeze starts or ends, or zero if none ever will.
func (s Set) NextChange(now time.Time) (soonest time.Duration) {
	if hold := s.FreezeAt(now); hold.Reason != "" {
		return hold.Until.Sub(now)
	}
	for _, p := range s {
		for _, f := range p.freezes {
			if from, _ := f.window(now); from.After(now) {
				soonest = min(cmp.Or(soonest, from.Sub(now)), from.Sub(now))
			}
		}
	}
	return soonest
}
