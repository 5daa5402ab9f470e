package revision

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// The formats of a State. A deployer pod of an older release drops fields that it does not know, but refuses
	// a higher format. So a state has the lowest format that has all the fields that it uses.
	firstFormat  = 1
	secondFormat = 2
	thirdFormat  = 3
	latestFormat = 4

	maxStateBytes = 24 << 10
	maxLineBytes  = 768
)

// State is what a rollout cannot derive from the cluster. With it, any process can carry on after any write.
// The embedded structs group its fields by who writes them. In JSON, all fields are on one level.
type State struct {
	// Format is set by SetState.
	Format int `json:"format"`
	Start
	Position
	Clocks
	Ending
	DeployerClaim
	Requests
	// Refusal is written by the executor. It says why the API server refuses to create a helper pod or to resize a revision.
	Refusal string `json:"refusal,omitempty"`
	// Approvals is the deployment controller's copy of those in the config's history, for deployer pods and for a restore.
	Approvals []Approval `json:"approvals,omitempty"`
	// Log is appended to by all of them.
	Log []LogEntry `json:"log,omitempty"`
}

// Start is written once, by the deployment controller, when the rollout starts.
type Start struct {
	StartedAt time.Time `json:"startedAt,omitzero"`
	// First says that no revision was complete yet.
	First   bool    `json:"first,omitempty"`
	Options Options `json:"course,omitzero"`
	// HookSidecars names the template's native sidecars that hook pods get.
	HookSidecars []string `json:"hookSidecars,omitempty"`
}

// Position is how far the rollout has come. The planner writes it, in the controller or in a deployer pod.
type Position struct {
	// Stage names the current stage. All earlier stages, and so their hooks, are over.
	Stage       string    `json:"stage,omitempty"`
	Gate        *GateStop `json:"gate,omitempty"`
	PassedGates []string  `json:"passedGates,omitempty"`
	// IgnoredHooks names the stages whose hooks failed under the policy Ignore.
	IgnoredHooks []string `json:"ignoredHooks,omitempty"`
	// Leaving has the numbers of the older revisions that still had pods at the last line of the log.
	Leaving []int64 `json:"leaving,omitempty"`
	// ScaledToZero says that the config was scaled to zero during the rollout, which waits for replicas.
	ScaledToZero bool `json:"scaledToZero,omitempty"`
	// Restarts counts the container restarts that the built-in check has already seen.
	Restarts int32 `json:"restarts,omitempty"`
	// Carried is the evidence of the last step, until the next one starts with it.
	Carried []Verdict `json:"carried,omitempty"`
}

// Clocks is what the planner writes in order to enforce timeoutSeconds, activeDeadlineSeconds and updatePeriodSeconds.
type Clocks struct {
	// ProgressAt is the time of the last progress, and GrewAt of the last scale-up of the revision.
	ProgressAt time.Time `json:"progressAt,omitzero"`
	GrewAt     time.Time `json:"grewAt,omitzero"`
	// Best is the furthest that the pods have come. A pod that flaps does not improve it, and so is no progress.
	Best Marks `json:"best,omitzero"`
	// PausedAt is set during a pause, and WaitingSince while the rollout is held or waits at a step.
	// When either ends, its length is added to PausedFor.
	PausedAt     time.Time     `json:"pausedAt,omitzero"`
	WaitingSince time.Time     `json:"waitingSince,omitzero"`
	PausedFor    time.Duration `json:"pausedNanoseconds,omitempty"`
	// Resumed is true from the end of a pause until the next progress.
	Resumed bool `json:"resumed,omitempty"`
	// Held describes the timeout that holds a rollout with onFailure: hold. The next progress clears it.
	Held string `json:"held,omitempty"`
}

// Ending is written by the planner when the rollout ends.
type Ending struct {
	EndedAt time.Time `json:"endedAt,omitzero"`
	// Failure is why the rollout has failed. A deployer pod writes it before the controller sets EndedAt.
	Failure string `json:"failure,omitempty"`
	// Expired says that the failure was activeDeadlineSeconds.
	Expired bool `json:"expired,omitempty"`
}

// DeployerClaim is written by the deployer pod and by the deployer pod controller.
type DeployerClaim struct {
	DeployerUID types.UID `json:"deployerUID,omitempty"`
	// DeployerResizes says that this pod, and no longer the controller, resizes the revisions.
	DeployerResizes bool `json:"driven,omitempty"`
}

// Requests have two writers. The planner asks for work in them, and the controller named beside each records the answer.
type Requests struct {
	Hook      *HookAttempt `json:"hook,omitempty"`      // trigger, for tagImages
	Preflight *Preflight   `json:"preflight,omitempty"` // preflight
	Step      *Step        `json:"step,omitempty"`      // check
	Traffic   *Traffic     `json:"traffic,omitempty"`   // traffic
}

func (s State) lowestFormat() int {
	if s.Traffic != nil && s.Traffic.UsesGate || s.Options.FinalChecks || len(s.Carried) > 0 {
		return latestFormat
	}
	if s.Options != (Options{}) || s.Preflight != nil || s.Step != nil || len(s.Approvals) > 0 || s.Traffic != nil || s.Restarts != 0 || s.Held != "" || !s.WaitingSince.IsZero() {
		return thirdFormat
	}
	if s.ScaledToZero || len(s.HookSidecars) > 0 || s.Gate != nil && (!s.Gate.UnavailableSince.IsZero() || s.Gate.UnavailableFor != 0) {
		return secondFormat
	}
	return firstFormat
}

// Marks measures a rollout in pods.
type Marks struct {
	NewAsked     int `json:"newAsked"`
	NewAvailable int `json:"newAvailable"`
	OldLeft      int `json:"oldLeft"`
}

// HookAttempt is the hook of the current stage. It is stored before its pod is created.
type HookAttempt struct {
	Pod string `json:"pod,omitempty"`
	// PodUID is set once the pod has been seen. From then on a missing pod means a failed hook.
	PodUID types.UID `json:"podUID,omitempty"`
	// Runs counts the starts of this pod's container, and Retries the repeats in all of the hook's pods.
	Runs    int32 `json:"runs,omitempty"`
	Retries int32 `json:"retries,omitempty"`
	// NotBefore delays the next try. While PodUID is set, it is when that pod has stopped, or zero until it is seen stopping.
	NotBefore time.Time `json:"notBefore,omitzero"`

	// Tags asks the server to carry out a tagImages hook, which has no pod. Tagged is its answer.
	Tags   bool       `json:"tags,omitempty"`
	Tagged *TagResult `json:"tagged,omitempty"`
	// LastFailure is why the previous try of a tagImages hook failed.
	LastFailure string `json:"lastFailure,omitempty"`
}

// TagResult is the outcome of one try of a tagImages hook.
type TagResult struct {
	// Written lists the tags, on one line.
	Written string `json:"written,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// GateStop is a gate that the rollout has reached and not yet passed.
type GateStop struct {
	// Gates are the entries of the pause-at list that fall on this number of pods.
	Gates []string `json:"gates"`
	// PausedGeneration is a generation at which the config was paused. A later, unpaused one is the approval.
	PausedGeneration int64 `json:"pausedGeneration,omitempty"`

	// These need format 2.

	// UnavailableSince is set while the canary lacks pods, and UnavailableFor is how long it lacked them before.
	UnavailableSince time.Time     `json:"unavailableSince,omitzero"`
	UnavailableFor   time.Duration `json:"unavailableNanoseconds,omitempty"`
}

// LogEntry is a line of the rollout's log, or the place where a hook pod's output belongs.
type LogEntry struct {
	// Index rises by one with each entry, so that a reader can tell new and dropped ones.
	Index  int       `json:"index"`
	At     time.Time `json:"at"`
	Text   string    `json:"text,omitempty"`
	Pod    string    `json:"pod,omitempty"`
	PodUID types.UID `json:"podUID,omitempty"`
}

// Append adds an entry to the log.
func (s *State) Append(entry LogEntry) {
	entry.Index, entry.Text = 1, OneLine(entry.Text)
	if len(s.Log) > 0 {
		entry.Index += s.Log[len(s.Log)-1].Index
	}
	s.Log = append(s.Log, entry)
}

// State reads the rollout's state.
func (r *Revision) State() (State, error) {
	var state State
	text := r.Annotations[StateAnnotation]
	if known, found := decodedStates.get(text); found {
		return known.clone(), nil
	}
	if err := decode(text, stateLimit, &state); err != nil {
		return State{}, r.damaged(StateAnnotation, err)
	}
	if state.Format < firstFormat || state.Format > latestFormat {
		return State{}, r.damaged(StateAnnotation, fmt.Errorf("it has format %d, and this release reads formats %d to %d", state.Format, firstFormat, latestFormat))
	}
	decodedStates.add(text, state.clone())
	return state, nil
}

func (s State) clone() State {
	s.Leaving, s.PassedGates, s.IgnoredHooks, s.Log = slices.Clone(s.Leaving), slices.Clone(s.PassedGates), slices.Clone(s.IgnoredHooks), slices.Clone(s.Log)
	s.HookSidecars, s.Approvals = slices.Clone(s.HookSidecars), slices.Clone(s.Approvals)
	// What these point to in turn is only ever replaced whole.
	s.Hook, s.Gate, s.Preflight, s.Step, s.Traffic = copyOf(s.Hook), copyOf(s.Gate), copyOf(s.Preflight), copyOf(s.Step), copyOf(s.Traffic)
	return s
}

func copyOf[T any](original *T) *T {
	if original == nil {
		return nil
	}
	return new(*original)
}

// SetState stores the rollout's state. A log that has grown too long loses entries from its middle,
// which keeps the hooks at both ends and the outcome.
func (r *Revision) SetState(state State) {
	state.Format = state.lowestFormat()
	state.Refusal, state.Failure = OneLine(state.Refusal), OneLine(state.Failure)
	state.Log = slices.Clone(state.Log)
	for {
		encoded, err := json.Marshal(state)
		if err != nil {
			// Only a time past the year 9999, from an edited annotation, fails. The rollout then ends as damaged.
			encoded = nil
		}
		if len(encoded) <= maxStateBytes || len(state.Log) == 0 {
			r.annotate(StateAnnotation, string(encoded))
			return
		}
		middle := len(state.Log) / 2
		state.Log = slices.Delete(state.Log, middle, middle+1+len(state.Log)/16)
	}
}

// Milestone changes whenever the rollout moves on, is approved or is scaled, and stays the same while it waits.
func (r *Revision) Milestone() string {
	state, _ := r.State()
	return fmt.Sprint(r.Phase(), " ", state.Stage, " ", state.StartedAt.UnixNano(), len(state.Approvals), len(state.PassedGates), r.Desired(), state.PausedAt.IsZero())
}

// NoteAdoption adjusts the state of an unfinished rollout for the config that adopts it, as after a restore.
func (r *Revision) NoteAdoption() {
	state, err := r.State()
	if err != nil || !r.Phase().Active() {
		return
	}
	// That config's generations count from 1 again, so it is paused anew.
	if state.Gate != nil {
		state.Gate.PausedGeneration = 0
	}
	// The time in a backup counts towards no deadline. A wait or a pause already leaves it out.
	if absent := r.CreationTimestamp.Sub(state.ProgressAt); absent > 0 && !state.ProgressAt.IsZero() && state.WaitingSince.IsZero() && state.PausedAt.IsZero() {
		state.ProgressAt, state.PausedFor = r.CreationTimestamp.Time, state.PausedFor+absent
	}
	r.SetState(state)
}

// OneLine makes text from pods and users fit for an annotation, a condition or a terminal.
func OneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return clip(strings.Join(words, " "), maxLineBytes)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}
