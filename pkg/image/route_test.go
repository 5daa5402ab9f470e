package image

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

// twoFaced answers TLS late, and plain HTTP at once, on one port.
type twoFaced struct {
	net.Listener
	tls *tls.Config
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }

func (l twoFaced) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	peeked := peekedConn{conn, bufio.NewReader(conn)}
	const handshakeRecord = 0x16
	if first, _ := peeked.reader.Peek(1); bytes.Equal(first, []byte{handshakeRecord}) {
		return tls.Server(peeked, l.tls), nil
	}
	return peeked, nil
}

// startSecure serves TLS, and returns the server with options that trust it.
func startSecure(t *testing.T, handler http.Handler) (*httptest.Server, Options) {
	secure := httptest.NewUnstartedServer(handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	return secure, Options{CAFile: write(t, "ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))}
}

func loginAt(host string) Keyring {
	return Keyring{{host: host, auth: authn.AuthConfig{Username: testregistry.User, Password: testregistry.Password}}}
}

func TestRegistryWithTLSIsNeverAskedInTheClear(t *testing.T) {
	r := start(t)
	r.Private.Store(true)
	digest := strings.TrimPrefix(r.Push(t, "app:1"), r.Host)
	secure, trusting := startSecure(t, r)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.TLS == nil {
			t.Errorf("%s %s came in the clear", request.Method, request.URL)
		}
		r.ServeHTTP(w, request)
	}))
	front.Config.ErrorLog = secure.Config.ErrorLog
	front.Listener = twoFaced{front.Listener, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		time.Sleep(500 * time.Millisecond) // The library tries HTTP after 300.
		return secure.TLS, nil
	}}}
	front.Start()
	defer front.Close()
	host := front.Listener.Addr().String()

	client := clientOf(t, trusting, host)
	expect(t, client.resolve(t.Context(), host+"/app:1", loginAt(host), time.Now()), host+digest)
	if failure := client.Copy(t.Context(), host+digest, host+"/app:prod", nil, loginAt(host)); failure != nil {
		t.Error(failure)
	}
	answer := clientOf(t, Options{}, host).resolve(t.Context(), host+"/app:1", loginAt(host), time.Now())
	if expect(t, answer, Unavailable); !strings.Contains(answer.Failure.Message, "certificate") {
		t.Error(answer.Failure)
	}
}

func TestTokenServiceAtAnotherAddress(t *testing.T) {
	r := start(t)
	digest := strings.TrimPrefix(r.Push(t, "app:1"), r.Host)
	var issued atomic.Int64
	issue := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password == testregistry.Password {
			issued.Add(1)
			fmt.Fprint(w, `{"token":"granted"}`)
		}
	})
	plainTokens := httptest.NewServer(issue)
	defer plainTokens.Close()
	secureTokens, trusting := startSecure(t, issue)

	for tokens, cause := range map[*httptest.Server]string{secureTokens: "loopback", plainTokens: "the registry speaks TLS"} {
		front, _ := startSecure(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Authorization") == "Bearer granted" {
				r.ServeHTTP(w, request)
				return
			}
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, tokens.URL))
			w.WriteHeader(http.StatusUnauthorized)
		}))
		host, tokenHost := front.Listener.Addr().String(), tokens.Listener.Addr().String()
		issued.Store(0)
		answer := clientOf(t, trusting, host).resolve(t.Context(), host+"/app:1", loginAt(host), time.Now())
		expect(t, answer, NotAllowed)
		for _, part := range []string{"token service", tokenHost, cause, "--allowed-registries"} {
			if !strings.Contains(answer.Failure.Message, part) || issued.Load() > 0 {
				t.Errorf("%d tokens were issued, and the message should have %q: %s", issued.Load(), part, answer.Failure)
			}
		}
		client := clientOf(t, trusting, host, tokenHost)
		expect(t, client.resolve(t.Context(), host+"/app:1", loginAt(host), time.Now()), host+digest)
		if failure := client.Copy(t.Context(), host+digest, host+"/copy:1", nil, loginAt(host)); failure != nil {
			t.Error(failure)
		}
	}
}
