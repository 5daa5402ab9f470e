package revision

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

func withAnnotation(key, value string) *Revision {
	return From(&corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Name: "web-1", Annotations: map[string]string{key: value}}})
}

func TestCrowdedAnnotationsAreDamage(t *testing.T) {
	crowd := "[" + strings.Repeat("{},", 80_000) + "{}]"
	_, stateErr := withAnnotation(StateAnnotation, `{"format":1,"log":`+crowd+`}`).State()
	_, configErr := withAnnotation(EncodedConfigAnnotation, `{"spec":{"template":{"spec":{"containers":`+crowd+`}}}}`).Config()
	for _, err := range []error{stateErr, configErr} {
		if !errors.As(err, new(valuecount.Exceeded)) {
			t.Errorf("got %v, want a limit", err)
		}
	}
}

func TestTheMostCrowdedValidAnnotationsAreRead(t *testing.T) {
	variables := strings.Repeat(`{"name":"A"},`, MaxEncodedConfigBytes/13)
	r := withAnnotation(EncodedConfigAnnotation, `{"spec":{"template":{"spec":{"containers":[{"env":[`+variables+`{"name":"A"}]}]}}}}`)
	r.SetState(State{Log: make([]LogEntry, 5000)})
	_, stateErr := r.State()
	if _, err := r.Config(); cmp.Or(err, stateErr) != nil {
		t.Error(err, stateErr)
	}
}

func TestDecodeCacheKeepsToItsBudget(t *testing.T) {
	const budget = 1 << 20
	cache, textOf := newDecodeCache[int](budget, 128), func(i int) string { return fmt.Sprint(i, strings.Repeat("{},", 100)) }
	for i := range 2000 {
		cache.add(textOf(i/2), i/2)
	}
	cache.add(strings.Repeat("{},", 5000), -1)
	if kept := cache.entries.Len() * 100 * 128; kept > budget || kept < budget/2 {
		t.Errorf("it keeps %d bytes of objects", kept)
	}
	if got, found := cache.get(textOf(999)); !found || got != 999 {
		t.Errorf("the newest entry is %d, found: %t", got, found)
	}
}

// FuzzState checks that a state that can be read can be written, and then reads the same.
func FuzzState(f *testing.F) {
	f.Add(`{"format":1,"stage":"pre","startedAt":"2030-01-01T00:00:00Z","hook":{"pod":"a","tagged":{}},"log":[{"index":1,"text":"a"}]}`)
	f.Add(`{"format":2,"gate":{"gates":["1"],"unavailableNanoseconds":5},"leaving":[1],"failure":"a\u001b"}`)
	f.Fuzz(func(t *testing.T, text string) {
		r := withAnnotation(StateAnnotation, text)
		state, err := r.State()
		if err != nil {
			return
		}
		r.SetState(state)
		written := r.Annotations[StateAnnotation]
		if state, err = r.State(); err != nil && written != "" {
			t.Fatalf("%s cannot be read: %v", written, err)
		}
		if r.SetState(state); err == nil && r.Annotations[StateAnnotation] != written {
			t.Fatalf("%s became %s", written, r.Annotations[StateAnnotation])
		}
	})
}

// FuzzEncodedConfig checks that a config that can be read makes a revision again.
func FuzzEncodedConfig(f *testing.F) {
	f.Add(`{"spec":{"strategy":{"type":"Recreate","recreateParams":{"pre":{"execNewPod":{}}}},"template":{"spec":{"containers":[{"name":"a"}]}}}}`)
	f.Add(`{"spec":{"triggers":[{"type":"ImageChange"},null],"template":{"spec":{"containers":[null]}}},"status":{"details":{"causes":[{}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := withAnnotation(EncodedConfigAnnotation, text).Config()
		if err != nil {
			return
		}
		config.Name, config.Status.LatestVersion = "web", 1
		if again, err := For(config, extension.Controller); err == nil {
			if _, err := again.Config(); err != nil {
				t.Errorf("%s cannot be read: %v", again.Annotations[EncodedConfigAnnotation], err)
			}
		}
	})
}
