package dashboard

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard keeps other programs and other sites from using the user's credentials. The Host stops a site that points its own name at this machine.
func (d *Dashboard) guard(next http.Handler) http.Handler {
	hosts := []string{fmt.Sprint("127.0.0.1:", d.port), fmt.Sprint("localhost:", d.port)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentSecurityPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "The dashboard answers only at "+hosts[0]+".", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The dashboard answers only its own pages.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(d.token)) != 1:
			http.Error(w, "Open the address that 'kubectl dc dashboard' has printed. Its token changes with each start.", http.StatusForbidden)
		default:
			http.MaxBytesHandler(next, 16<<10).ServeHTTP(w, r)
		}
	})
}

// link is an address of the page. parameters are names and values in turn, and empty values are left out.
func (d *Dashboard) link(path string, parameters ...string) string {
	query := url.Values{"token": {d.token}}
	for pair := range slices.Chunk(parameters, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func configPath(namespace, name string) string { return "/configs/" + namespace + "/" + name }
