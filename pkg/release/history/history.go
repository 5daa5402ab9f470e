// Package history is the server's own record of a config's revisions: who asked for each, what it may skip, and who has
// approved or ended it. It is an annotation on the config, which no request can change. Tenants can edit revisions,
// so what a revision says of itself never passes for an approval.
package history

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Limits of the stored history. The oldest entries give way.
const (
	maxEntries = 30
	maxBytes   = 32 << 10
)

// History has an entry for each of a config's recent revisions, oldest first.
type History []Entry

// Entry is what the server knows of one revision.
type Entry struct {
	Revision int64 `json:"revision"`
	// Digest is that of the revision's encoded config, which holds its plan.
	Digest string `json:"digest"`
	// By is the user who asked for it, and Reason what they gave for an undo.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	Decision
	// Since is when the time of a first step without pods began.
	Since     time.Time  `json:"since,omitzero"`
	Approvals []Approval `json:"approvals,omitempty"`
	Ending    *Ending    `json:"ending,omitempty"`
	// ClearedAt is when its policies let this attempt start.
	ClearedAt time.Time `json:"clearedAt,omitzero"`
	// Completed says that it became Complete with all the approvals that it needed.
	Completed bool `json:"completed,omitempty"`
	// Withdrawn says that a completed way back or undo has left it or passed over it.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Adopted says that the entry was made from the revision's own annotations, because the config had none for it.
	Adopted bool `json:"adopted,omitempty"`
	// AdoptedAt is the step that its rollout had come to by then, or 0 if that had not started. Earlier steps are not asked for again.
	AdoptedAt int `json:"adoptedAt,omitempty"`

	// unsaved says that the stored entry still has the approvals of an attempt that has failed.
	unsaved bool
}

// Approval is an approval with what the revision's copy of it leaves out.
type Approval struct {
	revision.Approval
	Reason string `json:"reason,omitempty"`
	// BeforeStart says that it counts for a policy, unless it is an author's.
	BeforeStart bool `json:"beforeStart,omitempty"`
	// Override says that it takes the attempt past all policies.
	Override bool `json:"override,omitempty"`
	// Expired says that it no longer counts, because the attempt that it was given for has failed.
	Expired bool `json:"expired,omitempty"`
	// Adopted says that it was read from the revision.
	Adopted bool `json:"adopted,omitempty"`
}

// Ending is a user's cancellation or rejection.
type Ending struct {
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
	Rejected bool      `json:"rejected,omitempty"`
}

// Kept reports whether the config has a history. One that release 0.2 stored has none until its next revision or approval.
func Kept(config *appsv1.DeploymentConfig) bool {
	_, kept := config.Annotations[extension.HistoryAnnotation]
	return kept
}

// Reset gives the config an empty history, so that its revisions are adopted as they are.
func Reset(config *appsv1.DeploymentConfig) { History{}.Store(config) }

// Keep gives a new form of the config the stored history, whatever that form says.
func Keep(config, old *appsv1.DeploymentConfig) {
	if delete(config.Annotations, extension.HistoryAnnotation); Kept(old) {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.HistoryAnnotation, old.Annotations[extension.HistoryAnnotation])
	}
}

func stored(config *appsv1.DeploymentConfig) (h History) {
	if json.Unmarshal([]byte(config.Annotations[extension.HistoryAnnotation]), &h) != nil {
		return nil
	}
	return h
}

// Of returns the config's history, brought up to date with its revisions.
func Of(config *appsv1.DeploymentConfig, revisions revision.List) History {
	h := stored(config)
	known := h.lastCompleted() != nil
	for i, r := range revisions {
		if h.Get(r.Number) == nil && (i >= len(revisions)-maxEntries || r == revisions.Serving()) {
			h = h.put(h.adopt(config, revisions[:i], r, known))
		}
		if entry := h.Get(r.Number); entry != nil {
			h.follow(entry, r, revisions[:i])
		}
	}
	return h
}

// Store writes the history to the config. It replaces the config's annotations, so it is safe on a shallow copy.
func (h History) Store(config *appsv1.DeploymentConfig) {
	room := apivalidation.TotalAnnotationSizeLimitB - len(extension.HistoryAnnotation)
	for key, value := range config.Annotations {
		if key != extension.HistoryAnnotation {
			room -= len(key) + len(value)
		}
	}
	for kept := append(History{}, h...); ; {
		encoded, err := json.Marshal(kept)
		utilruntime.Must(err) // Its times have been through JSON, or are the present.
		serving := kept.lastCompleted()
		oldest := slices.IndexFunc(kept, func(e Entry) bool { return serving == nil || e.Revision != serving.Revision })
		if len(kept) <= maxEntries+1 && len(encoded) <= min(room, maxBytes) || oldest < 0 || oldest == len(kept)-1 {
			config.Annotations = labels.Merge(config.Annotations, labels.Set{extension.HistoryAnnotation: string(encoded)})
			return
		}
		kept = slices.Delete(kept, oldest, oldest+1)
	}
}

// Get returns a revision's entry, or nil.
func (h History) Get(number int64) *Entry {
	return h.newestWhere(func(e *Entry) bool { return e.Revision == number })
}

func (h History) lastCompleted() *Entry {
	return h.newestWhere(func(e *Entry) bool { return e.Completed })
}

func (h History) newestWhere(matches func(*Entry) bool) *Entry {
	for i := range slices.Backward(h) {
		if matches(&h[i]) {
			return &h[i]
		}
	}
	return nil
}

// put adds or replaces an entry.
func (h History) put(entry Entry) History {
	at, found := slices.BinarySearchFunc(h, entry.Revision, func(e Entry, number int64) int { return cmp.Compare(e.Revision, number) })
	if found {
		h[at] = entry
		return h
	}
	return slices.Insert(h, at, entry)
}
