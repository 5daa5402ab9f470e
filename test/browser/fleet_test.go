//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dc-apiserver/dc-apiserver/test/chromium"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const names = ".fleet tbody th a"

func TestFleetPutsWhatNeedsAPersonFirst(t *testing.T) {
	p := open(cluster.Parallel(t), "/", showcaseOnly)
	p.awaitText("#group-attention "+names, "reports checkout portal search invoices")
	p.awaitText("#group-others "+names, "mailer ledger catalog importer")
	harness.Contains(t, p.text("#group-attention"), "Down", "CrashLoopBackOff", "Awaiting approval", "step 2 of 3", "Failed", "the check smoke failed", "Frozen", "month-end close")
	harness.Equal(t, "hosts that the page has loaded from", p.eval(`[...new Set(performance.getEntriesByType("resource").map((e) => new URL(e.name).host))]`), p.address.Host)
}

func TestFiltersAreInTheAddress(t *testing.T) {
	p := open(cluster.Parallel(t), "/", showcaseOnly)
	p.click("#chip-AwaitingApproval")
	p.awaitText(names, "checkout portal")
	p.Until("the scripts have run", func() bool { return p.eval("document.readyState") == "complete" })
	p.do(chromedp.KeyEvent("/"))
	p.do(chromedp.KeyEvent("PORT"))
	p.awaitText(names, "portal")
	harness.Contains(t, p.eval("location.search"), "status=AwaitingApproval", "q=PORT")
	p.do(chromedp.Reload())
	p.awaitText(names, "portal")
	p.visit("/?namespace=billing")
	p.awaitText(names, "invoices ledger")
	p.visit("/?q=nothing-has-this")
	p.awaitText("#nothing", "No config matches Show all 9")
}

func TestFleetFollowsChangesAndKeepsTheFocus(t *testing.T) {
	c := cluster.Parallel(t)
	p := open(c, "/", "--namespace="+c.Namespace)
	p.awaitPart("#nothing", "No DeploymentConfigs yet")
	c.Deploy(fixture.Config("api"))
	c.Deploy(fixture.Config("web"))
	p.awaitText(names, "api web")
	p.do(chromedp.Focus(chromedp.CSS(".fleet tbody tr:first-child a")))
	c.Create(fixture.Config("admin"))
	c.Edit("web", fixture.Image(fixture.ImageBroken), fixture.Timeout(2))
	p.awaitText("#group-attention "+names, "web")
	p.awaitText("#group-others "+names, "admin api")
	harness.Equal(t, "the focus", p.eval("document.activeElement.innerText"), "api")
	c.Run("kubectl delete dc api admin")
	p.awaitText(names, "web")
}

func TestUserSeesOnlyTheirNamespaces(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("mine"))
	_, err := chromium.Dashboard(t.Context(), "--kubeconfig="+c.Kubeconfig, "--as="+c.Namespace)
	harness.Contains(t, fmt.Sprint(err), "no namespace was found", "-n")
	c.Grant(c.Namespace, "view", "list dc")
	c.Run(fmt.Sprintf("kubectl create clusterrole %s --verb=list --resource=namespaces", c.Namespace))
	c.Run(fmt.Sprintf("kubectl create clusterrolebinding %s --clusterrole=%[1]s --user=%[1]s", c.Namespace))
	c.UntilSucceeds("the binding applies", "kubectl get namespaces --as="+c.Namespace)
	p := open(c, "/", "--as="+c.Namespace)
	p.awaitText(names, "mine")
	other := cluster.Case(t)
	other.Deploy(fixture.Config("gained"))
	other.Grant(c.Namespace, "view", "list dc")
	p.awaitPart(names, "gained")
	other.Run("kubectl delete rolebindings --all")
	p.awaitText(names+", #lost", "mine")
	p.visit("/configs/shop/checkout")
	p.awaitPart("#problem", "You may not see this config")
	p.visit("/configs/" + c.Namespace + "/gone")
	p.awaitPart("#problem", "There is no config")
}

// It stops the server, so it runs alone.
func TestPagesSayWhenTheyAreOutOfDate(t *testing.T) {
	c := cluster.Case(t)
	c.Deploy(fixture.Config("web"))
	fleet, release := open(c, "/", "--namespace="+c.Namespace), open(c, "/configs/"+c.Namespace+"/web")
	release.awaitText("#offers", "Pause")
	server.Signal(os.Interrupt)
	fleet.awaitPart("#lost", "may be out of date")
	release.awaitPart("#lost", "may be out of date")
	harness.Equal(t, "what is still shown", fleet.text(names)+" "+release.text("h1"), "web web")
	release.awaitText("#offers", "")
	c.Must(server.Start())
	c.Must(server.Await(t.Context(), local.Served))
	fleet.awaitText("#lost", "")
	c.Deploy(fixture.Config("zebra"))
	fleet.awaitText(names, "web zebra")
	release.awaitText("#offers", "Pause")
	fleet.stopDashboard()
	fleet.awaitPart("#disconnected", "no longer live")
}

func TestOnlyThePageItselfIsAnswered(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	p := open(c, "/configs/"+c.Namespace+"/web")
	pause := url.Values{"action": {"pause"}, "seen": {p.eval(`document.getElementById("offer-pause").dataset.seen`)}}.Encode()
	status := func(method, address, host, origin string) int {
		request, err := http.NewRequest(method, address, strings.NewReader(pause))
		c.Must(err)
		request.Host, request.Header = host, http.Header{"Origin": {origin}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := http.DefaultClient.Do(request)
		c.Must(err)
		defer response.Body.Close()
		harness.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		return response.StatusCode
	}
	own, good := p.address.Host, p.url("/configs/"+c.Namespace+"/web")
	bare, _, _ := strings.Cut(good, "?")
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		harness.Equal(t, "statuses", []int{
			status(method, bare, own, ""), status(method, bare+"?token=guess", own, ""), status(method, good, "example.com:"+p.address.Port(), ""),
			status(method, good, own, "http://example.com"), status(method, good, own, "http://127.0.0.1:1"), status(method, good, own, "null"),
		}, slices.Repeat([]int{http.StatusForbidden}, 6))
		harness.Equal(t, "paused", c.Get("web").Spec.Paused, false)
		harness.Equal(t, "the page's own request", status(method, good, own, "http://"+own), http.StatusOK)
	}
	harness.Equal(t, "paused", c.Get("web").Spec.Paused, true)
}
