package image

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestFallbackToGET(t *testing.T) {
	for name, fault := range map[string]func(w http.ResponseWriter, request *http.Request, next http.Handler){
		"HEAD is refused": func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if request.Method == http.MethodHead {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			next.ServeHTTP(w, request)
		},
		"no answer has a digest": func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, request)
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			var heads atomic.Int64
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if request.Method == http.MethodHead {
					heads.Add(1)
				}
				fault(w, request, r)
			}))
			defer front.Close()
			host := front.Listener.Addr().String()
			client := clientOf(t, Options{}, host)
			for _, tag := range []string{"app:1", "other:2"} {
				pushed := strings.Replace(r.Push(t, tag), r.Host, host, 1)
				expect(t, client.resolve(t.Context(), host+"/"+tag, nil, time.Now()), pushed)
			}
			if expect(t, client.resolve(t.Context(), host+"/app:none", nil, time.Now()), NotFound); heads.Load() != 1 {
				t.Errorf("%d HEAD requests, want 1", heads.Load())
			}
		})
	}
}

func TestHugeManifestIsRefused(t *testing.T) {
	r := start(t)
	r.Break(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxManifestBytes+1)) })
	answer := clientOf(t, Options{}, r.Host).resolve(t.Context(), r.Host+"/app:1", nil, time.Now())
	if expect(t, answer, Unavailable); !strings.Contains(answer.Failure.Message, "limit of 1 MiB") {
		t.Error(answer.Failure)
	}
}

func TestNamespaceHasAShareOfARegistry(t *testing.T) {
	r := start(t)
	client, pushed := clientOf(t, Options{}, r.Host), r.Push(t, "app:1")
	noLogins := func(context.Context) (Keyring, error) { return nil, nil }
	arrived, released := make(chan struct{}, 2*perRegistry), make(chan struct{})
	r.Break(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-released
	})
	var greedy sync.WaitGroup
	defer greedy.Wait()
	defer close(released)
	for i := range cap(arrived) {
		greedy.Go(func() {
			client.resolveFor(t.Context(), "greedy", fmt.Sprint(r.Host, "/slow:", i), noLogins, time.Now())
		})
	}
	for range openPerNamespace {
		<-arrived
	}
	r.Break(nil)
	expect(t, client.resolveFor(t.Context(), "neighbour", r.Host+"/app:1", noLogins, time.Now()), pushed)
	if got := r.Count("/slow/"); got != openPerNamespace {
		t.Errorf("one namespace has %d requests open, want %d", got, openPerNamespace)
	}
}

func TestNamespaceHasARateAtARegistry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, began := newShares(), time.Now()
		ask := func(namespace string, count int) {
			for range count {
				release, err := all.awaitLookup(t.Context(), namespace, "registry.example")
				if err != nil {
					t.Fatal(err)
				}
				release()
			}
		}
		ask("greedy", burstPerNamespace+3*ratePerNamespace)
		ask("neighbour", burstPerNamespace)
		if waited := time.Since(began).Round(time.Millisecond); waited != 3*time.Second {
			t.Errorf("the requests waited for %s on the fake clock", waited)
		}
	})
}
