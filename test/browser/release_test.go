//go:build browser

package browser

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestReleaseShowsWhatAnApproverNeeds(t *testing.T) {
	p := open(cluster.Parallel(t), "/", showcaseOnly)
	p.click(`[id="config/shop/checkout"] a`)
	p.awaitText("#state", "Awaiting approval")
	harness.Contains(t, p.text("#timeline"), "Revision 3", "by release-pipeline", "Start : done", "The hook pre : done", "Step 1 : done", "Step 2 : current", "Waits for approval", "Step 3 : waiting")
	p.awaitText("#pods tbody", "#3 Rolling out 3 of 3 available 50%, by its pods #2 Serving 3 of 3 available 50%, by its pods")
	harness.Contains(t, p.text("#checks"), "errors", "passed", "this revision", "serving revision", "latency", "passed", "this revision", "maximum 0.5")
	for _, line := range []string{"#check-errors path.new", "#check-errors path.serving", "#check-latency path.new"} {
		harness.Equal(t, line+" has several points", p.eval(fmt.Sprintf(`document.querySelector(%q).getAttribute("d").split("V").length > 3`, line)), "true")
	}
	harness.Equal(t, "the values lie below the limit", p.eval(`(([values, limit]) => values.getBBox().y > limit.getBBox().y)(["new", "limit"].map((c) => document.querySelector("#check-latency path." + c)))`), "true")
	harness.Contains(t, p.text("#changes h2, .removed, .added"), "since the serving revision 2", "checkout:2.4.0", "checkout:2.5.0", "approve: true")
	harness.Contains(t, p.text("#log"), "Running hook pod", "Waiting for approval of step 2 of 3")
	p.click("#revision-2 a")
	p.awaitPart("#changes", "Changes since revision 1")
	harness.Equal(t, "actions beside an earlier revision", p.text("#offers"), "")

	p.visit("/configs/shop/portal")
	p.awaitText("#pods tbody", "#2 Rolling out 2 of 2 gated 0% #1 Serving 2 of 2 available 100%")
}

func awaitingApproval(c *harness.Case, args ...string) *tab {
	c.Deploy(fixture.Config("web", fixture.Replicas(3), fixture.Release("{steps: [{pods: 1, approve: true}, {pods: 2, approve: true}]}")))
	c.Edit("web", fixture.Version(2))
	c.AwaitsApproval("web", 2)
	return open(c, "/configs/"+c.Namespace+"/web", append(args, "--namespace="+c.Namespace)...)
}

func TestEveryAction(t *testing.T) {
	c := cluster.Parallel(t)
	p, web := awaitingApproval(c), c.Namespace+"/web"
	const markup = "<img src=x onerror=alert(1)>"
	p.confirm("#offer-reject", "Reject revision 2 of "+web+"?", markup)
	p.awaitPart("#revision-2", "rejected by admin ("+markup+")")
	harness.Equal(t, "images in the content", p.eval(`document.querySelectorAll("main img").length`), "0")
	p.confirm("#offer-retry", "Retry revision 2 of "+web+"?", "")
	p.awaitText("#state", "Awaiting approval")
	p.confirm("#offer-cancel", "Cancel the rollout of revision 2 of "+web+"?", "")
	p.awaitPart("#revision-2", "cancelled by admin")
	p.confirm("#offer-retry", "Retry revision 2 of "+web+"?", "")
	p.confirm("#offer-approve", "Approve step 1 of revision 2 of "+web+"?", "CHG-1042")
	p.awaitPart(".at-current", "Step 2")
	p.confirm("#offer-approve", "Approve step 2 of revision 2 of "+web+"?", "")
	p.awaitText("#state", "Healthy")
	harness.Contains(t, c.Run("kubectl dc history web"), "admin approved step 1 (CHG-1042)", "admin approved step 2")
	p.confirm("#offer-pause", "Pause "+web+" at revision 2?", "")
	p.awaitText("#offers", "Resume")
	p.confirm("#offer-resume", "Resume "+web+" at revision 2?", "")
	p.confirm("#offer-undo", "Undo revision 2 of "+web+", back to revision 1?", "slow")
	c.RolledOut("web", 3)
	p.awaitPart("#revision-3", "undo to revision 1 (slow)")
}

func TestActionOnAPageThatIsOutOfDateIsRefused(t *testing.T) {
	c := cluster.Parallel(t)
	p := awaitingApproval(c)
	for _, test := range []struct {
		button    string
		meanwhile func()
	}{
		{"#offer-approve", func() {
			c.Run("kubectl dc approve web")
			p.awaitPart(".at-current", "Step 2 : current 2 of 3 pods, approval Waits for approval")
		}},
		{"#offer-cancel", func() {
			c.Edit("web", fixture.Version(3))
			c.AwaitsApproval("web", 3)
		}},
	} {
		p.click(test.button)
		p.awaitPart("#question", "revision 2")
		test.meanwhile()
		before := c.Get("web").Annotations[extension.HistoryAnnotation]
		p.click("#confirmed")
		p.awaitPart("#refusal", "nothing was done")
		harness.Equal(t, "the history", c.Get("web").Annotations[extension.HistoryAnnotation], before)
		p.click("#close")
	}
}

func TestOnlyWhatTheUserMayDoIsOffered(t *testing.T) {
	c := cluster.Parallel(t)
	for user, role := range map[string]string{"viewer": "view", "editor": "edit", "approver": "dc-apiserver-approve", "second": "dc-apiserver-approve"} {
		c.Grant(user, role, "list dc")
	}
	as := func(user string) *tab {
		return open(c, "/configs/"+c.Namespace+"/web", "--as="+user, "--namespace="+c.Namespace)
	}
	author, approver := awaitingApproval(c), as("approver")
	author.awaitText("#offers", "Approve Reject Cancel Pause Undo to 1")
	approver.awaitText("main button", "Approve Reject")
	as("editor").awaitText("#offers", "Cancel Pause Undo to 1")
	harness.Equal(t, "a viewer's buttons", as("viewer").text("#state, main button"), "Awaiting approval")

	c.ApplyPolicy("approvals: 2")
	c.Edit("web", fixture.Version(3))
	author.awaitPart("#withheld", "You cannot approve")
	harness.Equal(t, "the author's button", author.text("#offer-approve"), "")
	approver.awaitPart("#timeline", "Revision 3")
	approver.confirm("#offer-approve", "Approve revision 3 of "+c.Namespace+"/web?", "")
	approver.awaitPart("#withheld", "your approval is on record")
	as("second").confirm("#offer-approve", "Approve revision 3 of "+c.Namespace+"/web?", "")
	author.awaitPart("#timeline", "approver approved the start second approved the start")
}

func TestApprovalByKeyboard(t *testing.T) {
	c := cluster.Parallel(t)
	awaitingApproval(c)
	p := open(c, "/", "--namespace="+c.Namespace)
	tabTo := func(label string) {
		p.Until("the focus is on "+label, func() bool {
			p.do(chromedp.KeyEvent(kb.Tab))
			return p.eval("document.activeElement.innerText") == label
		})
		harness.Equal(t, "the focus ring", p.eval("getComputedStyle(document.activeElement).outlineStyle"), "solid")
	}
	tabTo("web")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.awaitText("#state", "Awaiting approval")
	tabTo("Approve")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.awaitPart("#question", "Approve step 1")
	p.do(chromedp.KeyEvent(kb.Escape))
	p.awaitText("#question", "")
	p.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent("by keys"+kb.Enter))
	p.awaitPart("#timeline", "admin approved step 1 (by keys)")
}
