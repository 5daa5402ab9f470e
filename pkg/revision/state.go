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
	latestFormat = 3

	maxStateBytes = 24 << 10
	maxLineBytes  = 768
)

// State is what a rollout cannot derive from the cluster. With it, any process can carry on after any write.
type State struct {
	// Format is the version of this layout.
	Format int `json:"format"`
	// Stage names the stage in hand. All earlier ones, and so their hooks, are over.
	Stage string `json:"stage,omitempty"`
	// First says that no revision was complete at the start.
	First bool `json:"first,omitempty"`

	StartedAt  time.Time `json:"startedAt,omitzero"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	ProgressAt time.Time `json:"progressAt,omitzero"`
	GrewAt     time.Time `json:"grewAt,omitzero"`
	// PausedAt is when the present pause began, and PausedFor the length of the earlier ones.
	PausedAt  time.Time     `json:"pausedAt,omitzero"`
	PausedFor time.Duration `json:"pausedNanoseconds,omitempty"`
	// Resumed holds from the end of a pause to the next progress.
	Resumed bool `json:"resumed,omitempty"`
	// Best is the furthest that the pods have come, so that one that flaps is no progress.
	Best Marks `json:"best,omitzero"`
	// Leaving has the numbers of the older revisions that still had pods at the last line of the log.
	Leaving []int64 `json:"leaving,omitempty"`

	Hook        *HookAttempt `json:"hook,omitempty"`
	Gate        *GateStop    `json:"gate,omitempty"`
	PassedGates []string     `json:"passedGates,omitempty"`
	// IgnoredHooks names the stages whose hooks failed under the policy Ignore.
	IgnoredHooks []string  `json:"ignoredHooks,omitempty"`
	DeployerUID  types.UID `json:"deployerUID,omitempty"`

	// Driven says that the deployer pod has taken over the sizing of the revisions.
	Driven bool `json:"driven,omitempty"`

	// Refusal is why the cluster will not create the deployer or hook pod, or resize a revision.
	Refusal string `json:"refusal,omitempty"`
	// Failure is why the rollout cannot succeed.
	Failure string `json:"failure,omitempty"`
	// Expired says that the failure was activeDeadlineSeconds.
	Expired bool `json:"expired,omitempty"`

	Log []LogEntry `json:"log,omitempty"`

	// These need format 2.

	// ScaledToZero says that the config lost its replicas during the rollout, which waits for their return.
	ScaledToZero bool `json:"scaledToZero,omitempty"`
	// HookSidecars names the template's native sidecars that hook pods get.
	HookSidecars []string `json:"hookSidecars,omitempty"`

	// These need format 3.

	Course    Course     `json:"course,omitzero"`
	Preflight *Preflight `json:"preflight,omitempty"`
	Step      *Step      `json:"step,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	Traffic   *Traffic   `json:"traffic,omitempty"`
	// Restarts counts the restarts of the revision's containers that are already judged.
	Restarts int32 `json:"restarts,omitempty"`
	// Held is the timeout that would have failed the rollout. The next progress ends it.
	Held string `json:"held,omitempty"`
	// WaitingSince is set while the rollout is held or stands at a step. That time is then added to PausedFor.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
}

func (s State) lowestFormat() int {
	if s.Course != (Course{}) || s.Preflight != nil || s.Step != nil || len(s.Approvals) > 0 || s.Traffic != nil || s.Restarts != 0 || s.Held != "" || !s.WaitingSince.IsZero() {
		return latestFormat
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

// HookAttempt is the hook of the stage in hand. It is stored before its pod is created.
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

// NoteAdoption mends the state of an unfinished rollout for the config that adopts it, as after a restore.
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
