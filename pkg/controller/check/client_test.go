package check

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

func standIn(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(w http.ResponseWriter, kind, result string) {
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, result)
}

// ask queries for the namespace shop. An empty override leaves it with the operator's Prometheus.
func ask(t *testing.T, operators, override string) ([]float64, error) {
	return askWithSecret(t, operators, override, map[string]string{"token": "secret\n"})
}

// askWithSecret gives the client the files that the chart mounts from a Secret with these keys.
func askWithSecret(t *testing.T, operators, override string, secret map[string]string) (values []float64, _ error) {
	dir, namespaces := t.TempDir(), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for key, value := range secret {
		if err := os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: map[string]string{extension.PrometheusAnnotation: override}}}
	client, err := NewClient(Options{
		URL: operators, NamespaceLabel: DefaultNamespaceLabel,
		TokenFile: filepath.Join(dir, "token"), CAFile: filepath.Join(dir, "ca.crt"), HTTPConfigFile: filepath.Join(dir, "http.yaml"),
	}, corelisters.NewNamespaceLister(namespaces))
	if err := errors.Join(err, namespaces.Add(shop)); err != nil {
		t.Fatal(err)
	}
	samples, err := client.Query(t.Context(), "shop", `up{a="b&namespace=other"}`, time.Time{})
	for _, sample := range samples {
		values = append(values, sample.Value)
	}
	return values, err
}

func TestOperatorsSettingsGoOnlyToTheOperatorsPrometheus(t *testing.T) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("dc-apiserver", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	start := func() *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			got = fmt.Sprintf("%s,%s,%s,%d", r.Header.Get("X-Scope-OrgID"), user, password, min(len(r.TLS.PeerCertificates), 1))
			answer(w, "scalar", `[0,"1"]`)
		}))
		server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	operators, tenants := start(), start()
	secret := map[string]string{
		"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: operators.Certificate().Raw})), "tls.crt": string(cert), "tls.key": string(key), "password": "secret\n",
		"http.yaml": "{http_headers: {X-Scope-OrgID: {values: [shops]}}, basic_auth: {username: dc, password_file: password}, tls_config: {cert_file: tls.crt, key_file: tls.key}}",
	}
	for override, want := range map[string]string{"": "shops,dc,secret,1", tenants.URL: ",,,0"} {
		if _, err := askWithSecret(t, operators.URL, override, secret); err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestPartialAnswersAreErrors(t *testing.T) {
	for notes, partial := range map[string]bool{
		`"warnings":["receive series from store-0: connection refused"]`: true, `"isPartial":true`: true,
		`"warnings":["PromQL info: metric might not be a counter"]`: false, `"infos":["PromQL info: x"]`: false,
	} {
		_, err := ask(t, standIn(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"status":"success",%s,"data":{"resultType":"scalar","result":[0,"0"]}}`, notes)
		}), "")
		if (err != nil) != partial || partial && !strings.Contains(err.Error(), "partial") {
			t.Errorf("%s: got the error %v", notes, err)
		}
	}
}

func TestTokenGoesOnlyToTheOperatorsPrometheus(t *testing.T) {
	expecting := func(authorization, value string) string {
		return standIn(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != authorization || r.FormValue("query") != `up{a="b&namespace=other",namespace="shop"}` || !slices.Equal(r.Form["namespace"], []string{"shop"}) {
				t.Errorf("got %v with the authorization %q, want %q", r.Form, got, authorization)
			}
			answer(w, "scalar", `[0,"`+value+`"]`)
		})
	}
	operators := expecting("Bearer secret", "1")
	for override, want := range map[string]float64{"": 1, expecting("", "2"): 2} {
		if got, err := ask(t, operators, override); err != nil || !slices.Equal(got, []float64{want}) {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestUnusableAnswersAreErrors(t *testing.T) {
	elsewhere := standIn(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for want, handler := range map[string]http.HandlerFunc{
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"not a range": func(w http.ResponseWriter, _ *http.Request) { answer(w, "matrix", "[]") },
		"has no value": func(w http.ResponseWriter, _ *http.Request) {
			answer(w, "vector", `[{"value":[0,"1"]},{"metric":{"job":"web"}}]`)
		},
		"series of the answer": func(w http.ResponseWriter, _ *http.Request) { answer(w, "scalar", `[0,null]`) },
		"histogram":            func(w http.ResponseWriter, _ *http.Request) { answer(w, "vector", `[{"histogram":[0,{}]}]`) },
		"5000 series": func(w http.ResponseWriter, _ *http.Request) {
			answer(w, "vector", "["+strings.Repeat("{},", maxSeries)+"{}]")
		},
		"refused as execution: many-to-many": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"status":"error","errorType":"execution","error":"many-to-many matching"}`, http.StatusUnprocessableEntity)
		},
		"larger than 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			answer(w, "vector", "["+strings.Repeat(" ", maxAnswerBytes)+"]")
		},
	} {
		if _, err := ask(t, standIn(t, handler), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestOthersAnswersAreNotQuoted(t *testing.T) {
	for name, text := range map[string]string{
		"not HTTP":        "SECRET-2.0\r\n\r\n",
		"a bad header":    "HTTP/1.1 200 OK\r\nSECRET\r\n\r\n",
		"a reason phrase": "HTTP/1.1 500 SECRET\r\n\r\n",
		"a page":          "HTTP/1.1 200 OK\r\n\r\n<html>SECRET",
		"a refusal":       "HTTP/1.1 400 Bad Request\r\n\r\nSECRET",
		"another API":     "HTTP/1.1 400 Bad Request\r\n\r\n" + `{"status":"error","errorType":"SECRET","error":"SECRET"}`,
		"a result type":   "HTTP/1.1 200 OK\r\n\r\n" + `{"status":"success","data":{"resultType":"SECRET"}}`,
		"a value":         "HTTP/1.1 200 OK\r\n\r\n" + `{"status":"success","data":{"resultType":"scalar","result":[0,"SECRET"]}}`,
	} {
		_, err := ask(t, standIn(t, func(w http.ResponseWriter, r *http.Request) {
			r.FormValue("query")
			connection, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				t.Error(err)
				return
			}
			fmt.Fprint(connection, text)
			connection.Close()
		}), "")
		if err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

func TestProxyThatRefusesPOSTGetsAGET(t *testing.T) {
	got, err := ask(t, standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/prefix/api/v1/query" || r.FormValue("namespace") != "shop" || r.FormValue("query") == "" {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		answer(w, "vector", `[{"value":[0,"3"]}]`)
	})+"/prefix/", "")
	if err != nil || !slices.Equal(got, []float64{3}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// endless is an answer that is large, and then stalls.
type endless struct {
	reading *atomic.Int64
	sent    int
	ctx     context.Context
}

func (e *endless) Read(into []byte) (int, error) {
	if e.sent < smallAnswerBytes {
		e.sent += len(into)
		return len(into), nil
	}
	e.reading.Add(1)
	<-e.ctx.Done()
	return 0, e.ctx.Err()
}

func TestLargeAnswersInHandAreBoundedAndHoldUpNoSmallOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := NewClient(Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var reading atomic.Int64
		stall := func(namespace string) {
			go func() {
				if _, err := client.read(t.Context(), namespace, &http.Response{Body: io.NopCloser(&endless{reading: &reading, ctx: t.Context()})}); err == nil {
					t.Error("an endless answer has values")
				}
			}()
			synctest.Wait()
		}
		for range perNamespace {
			stall("greedy")
		}
		if reading.Load() != 1 {
			t.Errorf("one namespace has %d large answers in hand", reading.Load())
		}
		for i := range 100 {
			stall(fmt.Sprint("tenant-", i))
		}
		small := httptest.NewRecorder()
		answer(small, "scalar", `[0,"1"]`)
		if got, err := client.read(t.Context(), "modest", &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(small.Body)}); reading.Load() != largeAnswers || len(got) != 1 {
			t.Errorf("%d large answers are in hand, and a small one gave %v, %v", reading.Load(), got, err)
		}
	})
}
