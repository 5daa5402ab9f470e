//go:build browser

// Package browser tests the dashboard in a real Chromium, against a real server.
package browser

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/dc-apiserver/dc-apiserver/test/chromium"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/showcase"
)

var (
	screenshots = flag.String("screenshots", "", "a folder to write pictures of the pages to")

	local   *localcluster.Cluster
	server  *localcluster.Server
	cluster harness.Cluster
	browser context.Context
)

func TestMain(m *testing.M) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	started, stopBrowser, err := chromium.Start(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer stopBrowser()
	if local, server, err = localcluster.StartWithServer(ctx, localcluster.Options{}); err != nil {
		log.Panic(err)
	}
	defer local.Stop()
	if err := cmp.Or(server.Await(ctx, local.AdmitsRevisions), showcase.Fill(ctx, local)); err != nil {
		log.Panic(err)
	}
	browser, cluster = started, harness.Cluster{Kubeconfig: local.Kubeconfig, Config: local.Config}
	m.Run()
}

// showcaseOnly keeps the namespaces of other tests off the page.
const showcaseOnly = "--namespace=shop,billing,internal"

// tab is a page in a window of its own, on a dashboard of its own.
type tab struct {
	*harness.Case
	ctx           context.Context
	address       *url.URL
	stopDashboard func()
}

// open fails the test if the page's scripts throw, or its content security policy blocks anything.
func open(c *harness.Case, path string, args ...string) *tab {
	c.Helper()
	running, stop := context.WithCancel(c.Context())
	printed, err := chromium.Dashboard(running, append(args, "--kubeconfig="+c.Kubeconfig)...)
	c.Must(err)
	t := &tab{Case: c, stopDashboard: stop}
	t.address, err = url.Parse(printed)
	c.Must(err)
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	c.Cleanup(closeTab)
	t.ctx = ctx
	c.Must(chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800))) // The tab lives as long as the context of its first action.
	_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
		addEventListener(kind, (e) => sessionStorage.faults = (sessionStorage.faults ?? "") + kind + ": " + (e.message ?? e.reason ?? e.violatedDirective) + "; ")`})
	c.Must(err)
	c.Cleanup(func() {
		if faults := t.eval(`sessionStorage.faults ?? ""`); faults != "" {
			c.Error(faults)
		}
		if c.Failed() {
			c.Log("the page says:\n", t.text("body"))
		}
	})
	t.visit(path)
	return t
}

func (t *tab) url(path string) string {
	path, query, _ := strings.Cut(path, "?")
	return "http://" + t.address.Host + path + "?" + t.address.RawQuery + "&" + query
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, time.Minute)
	defer cancel()
	t.Must(chromedp.Do(ctx, steps...))
}

func (t *tab) visit(path string) { t.do(chromedp.Navigate(t.url(path))) }

func (t *tab) click(selector string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.CSS(selector), chromedp.NodeVisible))
}

// eval gives the error's text while the page is being replaced.
func (t *tab) eval(expression string) string {
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		return err.Error()
	}
	return value
}

// text is what the user can read in all elements that match, on one line.
func (t *tab) text(selector string) string {
	return strings.Join(strings.Fields(t.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ")`, selector))), " ")
}

func (t *tab) awaitText(selector, want string) {
	t.Helper()
	t.Until(fmt.Sprintf("%s is %q", selector, want), func() bool { return t.text(selector) == want })
}

func (t *tab) awaitPart(selector, part string) {
	t.Helper()
	t.Until(fmt.Sprintf("%s has %q", selector, part), func() bool { return strings.Contains(t.text(selector), part) })
}

// confirm presses a button, checks the question, and agrees.
func (t *tab) confirm(button, question, reason string) {
	t.Helper()
	t.click(button)
	t.awaitText("#question", question)
	if reason != "" {
		t.do(chromedp.KeyEvent(reason))
	}
	t.click("#confirmed")
	t.awaitText("#question", "")
}
