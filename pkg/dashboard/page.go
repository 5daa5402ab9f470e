package dashboard

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

//go:embed static templates
var files embed.FS

// page is one address of the dashboard.
type page struct {
	load func(context.Context) content
	// listen calls changed, until the context ends, whenever load may give something new.
	listen func(ctx context.Context, changed func())
}

// content is what a page shows. It has one of Fleet, Release and Problem.
type content struct {
	Title   string
	Fleet   *fleetView
	Release *releaseView
	Problem *problem
	// Lost is why it may be out of date.
	Lost error
	// refresh, if set, is when to load it again though nothing has changed, for its times and its log.
	refresh time.Duration
}

type problem struct {
	Heading, Advice string
	code            int
}

func notFound(advice string) content {
	return content{Title: "Not found", Problem: &problem{"Not found", advice, http.StatusNotFound}}
}

func (d *Dashboard) parsePages() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"link": d.link, "configPath": configPath, "join": strings.Join,
		"token": func() string { return d.token }, "cluster": func() string { return d.Cluster }, "user": func() string { return d.user },
		"percent": func(part, whole int) int { return min(100*part/max(whole, 1), 100) },
	}).ParseFS(files, "templates/*.html"))
}

func (d *Dashboard) execute(name string, shown content) string {
	var html strings.Builder
	utilruntime.Must(d.pages.ExecuteTemplate(&html, name, shown)) // Only a mistake in a template fails.
	return html.String()
}

func (d *Dashboard) render(w http.ResponseWriter, code int, name string, shown content) {
	html := d.execute(name, shown)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, html) // A browser that has gone needs no page.
}

// show answers the page's script, which asks for the same address, with a stream.
func (d *Dashboard) show(w http.ResponseWriter, r *http.Request, p page) {
	if r.Header.Get("Accept") == eventStream {
		d.stream(w, r, p)
		return
	}
	shown := p.load(r.Context())
	d.render(w, cmp.Or(shown.Problem, &problem{code: http.StatusOK}).code, "page", shown)
}

const (
	eventStream = "text/event-stream"
	// pace is the least time between two loads. A rollout makes many changes in a row.
	pace = 200 * time.Millisecond
	// longestRest keeps the ages on a page fresh.
	longestRest = 30 * time.Second
)

// update is one event of a stream.
type update struct {
	// HTML is empty if the page is to keep what it has.
	HTML string `json:"html"`
	Lost string `json:"lost"`
}

func (d *Dashboard) updateOf(shown content) (next update) {
	if shown.Lost != nil {
		next.Lost = shown.Lost.Error()
	}
	if shown.Lost == nil || shown.Problem == nil {
		next.HTML = d.execute("content", shown)
	}
	return next
}

// stream sends the page's content as a server-sent event whenever it differs.
func (d *Dashboard) stream(w http.ResponseWriter, r *http.Request, p page) {
	ctx, changes := r.Context(), make(chan struct{}, 1)
	p.listen(ctx, func() {
		select {
		case changes <- struct{}{}:
		default: // A load is due already.
		}
	})
	w.Header().Set("Content-Type", eventStream)
	for sent := (update{}); ctx.Err() == nil; time.Sleep(pace) {
		shown := p.load(ctx)
		if next := d.updateOf(shown); next != sent {
			encoded, _ := json.Marshal(next) // Strings encode.
			if _, err := fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", encoded); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			sent = next
		}
		select {
		case <-ctx.Done():
		case <-changes:
		case <-time.After(cmp.Or(shown.refresh, longestRest)):
		}
	}
}
