package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"sigs.k8s.io/yaml"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func policyOf(t *testing.T, name, text string) *Policy {
	t.Helper()
	var spec policyv1.ReleasePolicySpec
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return New(name, spec)
}

func TestInvalidPolicies(t *testing.T) {
	for text, want := range map[string]string{
		"freezes: [{schedule: '0 16 * *', duration: 1h}]":                              "spec.freezes[0].schedule: expected exactly 5 fields",
		"freezes: [{schedule: '@every 1h', duration: 1h}]":                             "spec.freezes[0].schedule",
		"freezes: [{schedule: 'TZ=UTC', duration: 1h}]":                                "name the time zone in timeZone",
		"freezes: [{schedule: '0 0 30 2 *', duration: 1h}]":                            "there is no such date",
		"freezes: [{schedule: '0 0 * * *', duration: 1h, timeZone: Europe/Rom}]":       `"Europe/Rom" is not a time zone`,
		"freezes: [{schedule: '0 0 * * *', duration: 1h, timeZone: Local}]":            `"Local" is not a time zone`,
		"freezes: [{schedule: '0 0 * * *', duration: 1s}]":                             "spec.freezes[0].duration",
		"steps: [{pods: 50%}, {pods: 10%}]":                                            "spec.steps[1].pods",
		"checks: [{name: a, compare: {total: 'sum(t)', bad: b}}]":                      "spec.checks[0].compare.total",
		"checks: [{name: a, run: {command: [" + strings.Repeat("x", maxBytes) + "]}}]": "the limit is 8192",
		"namespaceSelector: {matchExpressions: [{key: env, operator: Is}]}":            "spec.namespaceSelector",
	} {
		selected := Set{policyOf(t, "production", text)}.Selecting(nil)
		if hold := selected.HoldAt(time.Now()); hold.Reason != appsv1.ReasonBlockedByPolicy || !strings.Contains(hold.Message, "production is invalid") || !strings.Contains(hold.Message, want) {
			t.Errorf("%.80s: got %+v, want %q", text, hold, want)
		}
	}
}

// In 2027, Berlin's clocks go forward at 02:00 on March 28, and back at 03:00 on October 31.
func TestFreezes(t *testing.T) {
	const (
		weekend = "{schedule: '0 16 * * FRI', duration: 64h, timeZone: Europe/Berlin}"
		nightly = "{schedule: '30 2 * * *', duration: 2h, timeZone: Europe/Berlin}"
		early   = "{schedule: '0 1 * * *', duration: 90m, timeZone: Europe/Berlin}"
		yearEnd = "{from: '2027-12-20T00:00:00Z', until: '2028-01-01T00:00:00Z', reason: year end}"
	)
	for _, c := range []struct {
		freezes, now, want string
		change             time.Duration
	}{
		{yearEnd, "2027-12-19T23:59:59Z", "", time.Second},
		{yearEnd, "2027-12-20T00:00:00Z", "until 2028-01-01T00:00:00Z (year end)", 12 * 24 * time.Hour},
		{yearEnd, "2028-01-01T00:00:00Z", "", 0},
		{yearEnd + "," + weekend, "2027-12-31T00:00:00Z", "until 2028-01-03T07:00:00Z (year end)", 79 * time.Hour},
		{weekend, "2027-01-08T15:59:00+01:00", "", time.Minute},
		{weekend, "2027-01-08T16:00:00+01:00", "until 2027-01-11T08:00:00+01:00", 64 * time.Hour},
		{weekend, "2027-03-26T16:00:00+01:00", "until 2027-03-29T08:00:00+02:00", 63 * time.Hour},
		{weekend, "2027-03-29T08:00:00+02:00", "", 104 * time.Hour},
		{weekend, "2027-10-29T16:00:00+02:00", "until 2027-11-01T08:00:00+01:00", 65 * time.Hour},
		{weekend, "2027-11-01T07:30:00+01:00", "until 2027-11-01T08:00:00+01:00", 30 * time.Minute},
		{nightly, "2027-03-28T03:00:00+02:00", "until 2027-03-28T04:30:00+02:00", 90 * time.Minute},
		{nightly, "2027-10-31T02:15:00+01:00", "until 2027-10-31T04:30:00+01:00", 135 * time.Minute},
		{early, "2027-03-28T01:30:00+01:00", "until 2027-03-28T03:00:00+02:00", 30 * time.Minute},
		{early, "2027-10-31T02:15:00+02:00", "until 2027-10-31T02:30:00+02:00", 15 * time.Minute},
		{early, "2027-10-31T02:15:00+01:00", "", 22*time.Hour + 45*time.Minute},
		{"{schedule: '0 * * * *', duration: 2h}", "2027-01-01T00:00:00Z", "with no end in sight", -1},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		if err != nil {
			t.Fatal(err)
		}
		policies := Set{policyOf(t, "production", "freezes: ["+c.freezes+"]")}
		got, change := strings.TrimPrefix(policies.HoldAt(now).Message, "the ReleasePolicy production has frozen releases "), policies.NextChange(now)
		if got != c.want || c.change >= 0 && change != c.change {
			t.Errorf("%s at %s: got %q for %s, want %q for %s", c.freezes, c.now, got, change, c.want, c.change)
		}
	}
}

// A controller that sleeps until NextChange must not miss a change of the verdict, even in the nights when the clocks change.
func TestNextChangeIsNeverLate(t *testing.T) {
	for _, freeze := range []string{"'30 2 * * *', duration: 2h", "'0 1 * * *', duration: 90m", "'15 2 * * *', duration: 30m"} {
		policies := Set{policyOf(t, "a", "freezes: [{timeZone: Europe/Berlin, schedule: "+freeze+"}]")}
		for _, night := range []time.Time{time.Date(2027, 3, 27, 22, 0, 0, 0, time.UTC), time.Date(2027, 10, 30, 22, 0, 0, 0, time.UTC)} {
			for now := night; now.Before(night.Add(6 * time.Hour)); now = now.Add(5 * time.Minute) {
				next := now.Add(5 * time.Minute)
				if change := policies.NextChange(now); change <= 0 || policies.FreezeAt(now).Reason != policies.FreezeAt(next).Reason && change > 5*time.Minute {
					t.Errorf("%s at %s: the next change is in %s", freeze, now, change)
				}
			}
		}
	}
}

func TestPlanWithPolicies(t *testing.T) {
	const (
		weighted = "steps: [{pods: 1, traffic: 5%, for: 10m}, {traffic: 50%}]"
		preview  = "steps: [{pods: 100%, traffic: 0%, approve: true}]"
		compare  = "checks: [{name: errors, compare: {bad: b, total: t}}]"
		smoke    = "checks: [{name: errors, run: {command: [smoke]}}]"
		hasty    = "steps: [{pods: 100%}]"
		routed   = "{service: web, route: web, steps: [{pods: 1, traffic: 1%}]}"
	)
	rolling, first := Rollout{ServingIsRolling: true}, Rollout{First: true}
	for name, c := range map[string]struct {
		policies []string
		edits    []fixture.Edit
		rollout  Rollout
		want     string
	}{
		"approvals add nothing":          {[]string{"approvals: 2"}, []fixture.Edit{fixture.Release(hasty)}, rolling, ""},
		"steps replace own ones":         {[]string{weighted}, []fixture.Edit{fixture.Release(hasty)}, rolling, "1 of 4 pods, for 10m; 1 of 4 pods"},
		"traffic counts with a route":    {[]string{weighted}, []fixture.Edit{fixture.Release(routed)}, rolling, "1 of 4 pods, 5% of the traffic, for 10m; 1 of 4 pods, 50% of the traffic"},
		"a route is left out":            {[]string{hasty}, []fixture.Edit{fixture.Release(routed)}, rolling, "4 of 4 pods"},
		"a preview needs a Service":      {[]string{preview}, nil, rolling, "1 of 4 pods, approval"},
		"a preview has one":              {[]string{preview}, []fixture.Edit{fixture.Release("service: web")}, rolling, "4 of 4 pods, 0% of the traffic, approval"},
		"a default gives way":            {[]string{weighted + "\nallowOwnSteps: true"}, []fixture.Edit{fixture.Release(hasty)}, rolling, ""},
		"but not past a later policy":    {[]string{weighted + "\nallowOwnSteps: true", preview}, []fixture.Edit{fixture.Release(hasty)}, rolling, "1 of 4 pods, approval"},
		"the first by name has the say":  {[]string{compare, hasty, preview}, nil, rolling, "4 of 4 pods; compare errors"},
		"checks add up":                  {[]string{compare, smoke}, []fixture.Edit{fixture.Release(hasty + "\n" + smoke)}, rolling, "4 of 4 pods; compare errors; run errors-2; run errors-3"},
		"a first rollout takes them":     {[]string{weighted + "\n" + compare, smoke}, []fixture.Edit{fixture.Release(routed)}, first, "1 of 4 pods, for 10m; 1 of 4 pods; run errors"},
		"Recreate is approved first":     {[]string{preview + "\n" + smoke}, []fixture.Edit{fixture.Recreate}, Rollout{}, "0 of 4 pods, approval; run errors"},
		"a change to Recreate":           {[]string{weighted}, []fixture.Edit{fixture.Recreate}, rolling, "the change from Rolling to Recreate"},
		"a script":                       {[]string{smoke}, []fixture.Edit{fixture.Script("true")}, rolling, "the script in customParams"},
		"another program":                {[]string{weighted}, []fixture.Edit{fixture.Annotated(revision.IgnoreAnnotation, "")}, rolling, "another program"},
		"a check that needs the Service": {[]string{"checks: [{name: a, run: {command: [$REVISION_HOST]}}]"}, nil, rolling, "only if the plan names a service"},
	} {
		var policies Set
		for i, text := range c.policies {
			policies = append(policies, policyOf(t, fmt.Sprint("policy-", i), text))
		}
		text, err := policies.Plan(fixture.Config("web", c.edits...), c.rollout)
		var parts []string
		plan, _ := release.ParseWithPolicies(text)
		for _, step := range plan.Steps {
			parts = append(parts, steps.Describe(step, 4))
		}
		for _, check := range plan.Checks {
			parts = append(parts, check.Kind+" "+check.Name)
		}
		if got := strings.Join(parts, "; "); err == nil && got != c.want || err != nil && (c.want == "" || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q and the error %v, want %q", name, got, err, c.want)
		}
	}
}
