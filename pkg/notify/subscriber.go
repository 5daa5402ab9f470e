package notify

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
)

// MaxTeamSecrets is how many of a namespace's labelled Secrets count, in the order of their names.
const MaxTeamSecrets = 5

// The keys of a receiver's Secret.
const (
	urlKey    = "url"
	keyKey    = "key"
	eventsKey = "events"
)

// Receiver is a Secret with an address, and the format in which to write to it.
type Receiver struct {
	Format policyv1.NotificationFormat `json:"format"`
	Secret string                      `json:"secret"`
	// OfPolicy says that the Secret is in the server's namespace, and so may have any address. Otherwise it is in the config's.
	OfPolicy bool `json:"ofPolicy,omitempty"`
}

func (r Receiver) String() string {
	if r.OfPolicy {
		return "the Secret " + r.Secret + " of a ReleasePolicy"
	}
	return "the Secret " + r.Secret
}

// Subscription is a receiver of a namespace's events.
type Subscription struct {
	Receiver
	// Events, unless it is empty, replaces those of the Secret.
	Events []policyv1.RolloutEvent
	// Since keeps a new receiver from hearing of the rollouts that had ended before.
	Since time.Time
}

// Subscriptions lists those of a namespace's policies, and of its labelled Secrets.
func Subscriptions(policies policy.Set, labelled []*corev1.Secret) (all []Subscription) {
	for _, p := range policies {
		for _, n := range p.Spec.Notify {
			all = append(all, Subscription{Receiver{n.Format, n.Secret, true}, n.Events, p.ChangedAt})
		}
	}
	labelled = slices.SortedFunc(slices.Values(labelled), func(a, b *corev1.Secret) int { return cmp.Compare(a.Name, b.Name) })
	for _, secret := range labelled[:min(len(labelled), MaxTeamSecrets)] {
		all = append(all, Subscription{Receiver: Receiver{Format: FormatOf(secret), Secret: secret.Name}, Since: LastWrite(secret)})
	}
	return all
}

// LastWrite is when a user created or last changed the object, apart from its status.
func LastWrite(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// Covers reports whether the event's rollout had yet to end when the subscription was made.
func (s Subscription) Covers(event Derived) bool {
	return event.RolloutEnd.IsZero() || !event.RolloutEnd.Before(s.Since)
}

// FormatOf reads the label of a team's Secret.
func FormatOf(secret *corev1.Secret) policyv1.NotificationFormat {
	return policyv1.NotificationFormat(strings.ToLower(secret.Labels[extension.NotifyLabel]))
}

// Wants reports whether the subscriber gets the event. While its Secret is missing or has a mistake, the format's default applies, and sending reports the mistake.
func (s Subscription) Wants(event Event, secret *corev1.Secret) bool {
	chosen := s.Events
	if endpoint, _ := ReadEndpoint(secret); len(chosen) == 0 {
		chosen = endpoint.events
	}
	if len(chosen) > 0 {
		return slices.Contains(chosen, event.Type)
	}
	return !formats[s.Format].isChat || wording[event.Type].inChat
}

// Endpoint is the content of a receiver's Secret. Its URL is a credential, so it is never printed.
type Endpoint struct {
	url    *url.URL
	key    []byte
	events []policyv1.RolloutEvent
}

// maxValueBytes bounds each value of a receiver's Secret.
const maxValueBytes = 4 << 10

// Trim returns a Secret with only what this package reads of it. A value that is too long stays too long.
func Trim(secret *corev1.Secret) *corev1.Secret {
	kept := &corev1.Secret{Data: map[string][]byte{}, ObjectMeta: metav1.ObjectMeta{
		Namespace: secret.Namespace, Name: secret.Name, ResourceVersion: secret.ResourceVersion, CreationTimestamp: metav1.NewTime(LastWrite(secret)),
		Labels: map[string]string{extension.NotifyLabel: secret.Labels[extension.NotifyLabel]},
	}}
	for _, key := range []string{urlKey, keyKey, eventsKey} {
		kept.Data[key] = bytes.Clone(secret.Data[key][:min(len(secret.Data[key]), maxValueBytes+1)])
	}
	return kept
}

// ReadEndpoint takes nil for a Secret that does not exist. No error repeats the URL or the key.
func ReadEndpoint(secret *corev1.Secret) (e Endpoint, err error) {
	if secret == nil {
		return e, errors.New("it does not exist")
	}
	values := map[string]string{}
	for _, key := range []string{urlKey, keyKey, eventsKey} {
		// A value that was made from a file has that file's byte order mark and line end.
		text, _, err := transform.Bytes(textunicode.BOMOverride(encoding.UTF8Validator), secret.Data[key])
		if values[key] = strings.TrimSpace(string(text)); err != nil || len(secret.Data[key]) > maxValueBytes {
			return e, fmt.Errorf("its %s must be text of at most %d bytes", key, maxValueBytes)
		}
	}
	if e.events, err = parseEvents(values[eventsKey]); err != nil {
		return Endpoint{}, err
	}
	if e.url, err = url.Parse(values[urlKey]); err != nil || e.url.Scheme != "https" && e.url.Scheme != "http" || e.url.Hostname() == "" {
		return e, errors.New("its key url must have an address that starts with https:// or http://")
	}
	if text := values[keyKey]; text != "" {
		encoded, prefixed := strings.CutPrefix(text, "whsec_")
		if e.key, err = base64.StdEncoding.DecodeString(encoded); err != nil || !prefixed || len(e.key) == 0 {
			return e, errors.New("its key must be whsec_ and then base64")
		}
	}
	return e, nil
}

// parseEvents takes names between commas or on lines of their own, also as a list in YAML or JSON.
func parseEvents(text string) (events []policyv1.RolloutEvent, _ error) {
	for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r) }) {
		event := policyv1.RolloutEvent(strings.TrimPrefix(name, "io.dc-apiserver.rollout."))
		if _, known := wording[event]; known {
			events = append(events, event)
		} else if name != "-" {
			return nil, fmt.Errorf("its events may name only %v", slices.Sorted(maps.Keys(wording)))
		}
	}
	return events, nil
}
