// Package dashboard is the web page of `kubectl dc dashboard`. It renders HTML with the user's own client, and sends it again when the cluster changes.
package dashboard

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

// Options say what the page shows.
type Options struct {
	Client userclient.Client
	// Cluster names the cluster in the page's header.
	Cluster string
	// Namespaces, if there are any, are the only ones shown.
	Namespaces []string
	// Known are those of the kubeconfig. They are tried for a user who may list neither namespaces nor projects.
	Known []string
}

// Dashboard serves the page on one address.
type Dashboard struct {
	Options
	// token is in every address of the page. A cookie would also go to other ports of this machine.
	token    string
	port     int
	listener net.Listener
	user     string
	fleet    *fleet
	pages    *template.Template
}

// Listen takes the port 0 for any free one. It fails if the user can see no config.
func Listen(ctx context.Context, options Options, port int) (_ *Dashboard, err error) {
	d := &Dashboard{Options: options, token: cryptorand.Text()}
	scope, err := d.findScope(ctx)
	if err != nil {
		return nil, err
	}
	if len(scope.namespaces) == 0 {
		return nil, errors.New("no namespace was found in which you may list DeploymentConfigs; name yours with -n, or several with -n one,two")
	}
	if review, err := d.Client.Kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
		d.user = review.Status.UserInfo.Username
	}
	if d.listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port))); err != nil {
		return nil, fmt.Errorf("%w; choose another --port", err)
	}
	d.port, d.pages, d.fleet = d.listener.Addr().(*net.TCPAddr).Port, d.parsePages(), newFleet(d.Client)
	d.fleet.setScope(ctx, scope)
	go d.followScope(ctx)
	return d, nil
}

// URL opens the page.
func (d *Dashboard) URL() string { return "http://" + d.listener.Addr().String() + d.link("/") }

// Serve runs until the context ends.
func (d *Dashboard) Serve(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.Handle("GET /static/", http.FileServerFS(files))
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { d.show(w, r, d.fleetPage(r)) })
	routes.HandleFunc("GET /configs/{namespace}/{name}", d.forConfig(func(w http.ResponseWriter, r *http.Request, key types.NamespacedName) {
		d.show(w, r, d.releasePage(r, key))
	}))
	routes.HandleFunc("POST /configs/{namespace}/{name}", d.forConfig(d.act))
	routes.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		d.render(w, http.StatusNotFound, "page", notFound("There is no such page."))
	})
	server := &http.Server{Handler: d.guard(routes), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // The program is ending.
	if err := server.Serve(d.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (d *Dashboard) forConfig(handle func(http.ResponseWriter, *http.Request, types.NamespacedName)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key := types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
		if len(utilvalidation.IsDNS1123Label(key.Namespace))+len(utilvalidation.IsDNS1123Subdomain(key.Name)) > 0 {
			d.render(w, http.StatusNotFound, "page", notFound("No config can have this name."))
			return
		}
		handle(w, r, key)
	}
}
