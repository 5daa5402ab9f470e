package dashboard

import (
	"slices"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

// tone is a class of the style sheet. Each has a colour and a shape of its own.
type tone string

const (
	bad     tone = "bad"
	waiting tone = "waiting"
	frozen  tone = "frozen"
	busy    tone = "busy"
	good    tone = "good"
	quiet   tone = "quiet"
)

// state is how the page shows a config's status word.
type state struct {
	Word        health.Word
	Label       string
	Tone        tone
	NeedsPerson bool
}

// states are in the order of the fleet.
var states = []state{
	{health.Down, "Down", bad, true},
	{health.AwaitingApproval, "Awaiting approval", waiting, true},
	{health.Failed, "Failed", bad, true},
	{health.Frozen, "Frozen", frozen, true},
	{health.BlockedByPolicy, "Blocked by policy", frozen, true},
	{health.Degraded, "Degraded", waiting, true},
	{health.Paused, "Paused", quiet, false},
	{health.RollingOut, "Rolling out", busy, false},
	{health.Restoring, "Restoring", busy, false},
	{health.Scaling, "Scaling", busy, false},
	{health.NotStarted, "Not started", quiet, false},
	{health.Healthy, "Healthy", good, false},
	{health.Idle, "Idle", quiet, false},
}

func (s state) rank() int {
	return slices.IndexFunc(states, func(known state) bool { return known.Word == s.Word })
}

func stateOf(config *appsv1.DeploymentConfig) (_ state, cause string) {
	word, cause := health.Of(config)
	found := states[state{Word: word}.rank()]
	// A pause in the middle of a rollout, as at a gate, ends only when someone resumes it.
	found.NeedsPerson = found.NeedsPerson || word == health.Paused && config.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonPaused
	return found, status.WithoutSubject(cause)
}
