package integration

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

func TestEveryEventArrivesInOrder(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web", fixture.Replicas(2), fixture.Release("{onFailure: hold, steps: [{pods: 1, approve: true}, {pods: 2}]}")))
	time.Sleep(time.Second) // Objects have their times in seconds, and the first rollout has to be older than the policy.
	audit := c.NewReceiver()
	c.In(localcluster.Namespace).Run("kubectl create secret generic " + c.Namespace + " --from-literal=key=whsec_a2V5 --from-literal=url=" + audit.URL)
	notify := "notify: [{format: cloudevents, secret: " + c.Namespace + "}]"
	c.ApplyPolicy(notify)
	var events []string
	then := func(more ...string) {
		t.Helper()
		events = append(events, more...)
		audit.AwaitEvents(events...)
	}
	c.Edit("web", fixture.Version(2))
	then("2 started", "2 step", "2 awaiting-approval")
	c.Run("kubectl dc reject web --reason=not-yet")
	then("2 cancelled")
	c.Run("kubectl dc retry web")
	then("2 started", "2 step", "2 awaiting-approval")
	c.Run("kubectl dc approve web --reason=CHG-7")
	then("2 approved", "2 step", "2 completed")
	all := audit.Deliveries()
	harness.Equal(t, "the reasons", []string{all[3].Event.Data.Reason, all[7].Event.Data.Reason}, []string{"rejected by admin (not-yet)", "CHG-7"})
	last := all[len(all)-1]
	harness.Contains(t, string(last.Body), `"namespace":"`+c.Namespace, `"images":["`, `"author":"admin","cause":"config change","approvers":["admin"]`)
	mac := hmac.New(sha256.New, []byte("key"))
	fmt.Fprintf(mac, "%s.%s.%s", last.Event.ID, last.Header.Get("webhook-timestamp"), last.Body)
	harness.Equal(t, "the signature", last.Header.Get("webhook-signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	c.Edit("web", fixture.Image(fixture.ImageBroken), fixture.Timeout(2))
	then("3 started", "3 step", "3 held")
	c.ApplyPolicy(notify + ", freezes: [{schedule: '0 * * * *', duration: 2h}]")
	c.Run("kubectl dc cancel web")
	then("3 cancelled")
	c.Edit("web", fixture.Version(4), fixture.Release("{steps: [{pods: 1}]}"))
	then("4 frozen")
	c.Run("kubectl dc override web --reason=INC-7")
	then("4 overridden", "4 awaiting-approval")
	c.Run("kubectl dc approve web")
	then("4 approved", "4 started", "4 step", "4 failed")
}

func TestChatGetsWhatNeedsAPersonAndTheOutcome(t *testing.T) {
	c := cluster.Parallel(t)
	slack, teams := c.NewReceiver(), c.NewReceiver()
	slack.Subscribe("slack", "slack")
	teams.Subscribe("teams", "teams", "events=started")
	harness.Contains(t, c.Run("kubectl dc notify test"), "slack", "delivered", "202 Accepted: thanks", "teams", "delivered")
	c.Deploy(fixture.Config("web", fixture.Release("{steps: [{pods: 1, approve: true}]}")))
	c.Edit("web", fixture.Version(2))
	c.Until("the messages have arrived", func() bool { return len(slack.Deliveries()) == 3 && len(teams.Deliveries()) == 3 })
	harness.Contains(t, string(teams.Deliveries()[2].Body), "AdaptiveCard", "revision 2 has started")
	var message struct{ Text string }
	c.Must(json.Unmarshal(slack.Deliveries()[2].Body, &message))
	harness.Contains(t, message.Text, c.Namespace+"/web: revision 2 waits for approval")
	c.Run(message.Text[strings.LastIndex(message.Text, "\n"):])
	c.RolledOut("web", 2)
}

func TestReceiverThatComesLateHearsOfTheRolloutUnderWay(t *testing.T) {
	c := cluster.Parallel(t)
	early, late := c.NewReceiver(), c.NewReceiver()
	early.Subscribe("early", "cloudevents", "events=awaiting-approval,failed")
	c.Deploy(fixture.Config("web", fixture.Release("{steps: [{pods: 1, approve: true}]}")))
	c.Edit("web", fixture.Version(2))
	early.AwaitEvents("2 awaiting-approval")
	late.Subscribe("late", "cloudevent", "events=awaiting-approval,cancelled")
	harness.Contains(t, c.AwaitEvent("NotificationFailed"), "must be one of")
	c.Run("kubectl label secret late --overwrite " + extension.NotifyLabel + "=cloudevents")
	c.Run("kubectl dc cancel web")
	late.AwaitEvents("2 awaiting-approval", "2 cancelled")
	c.Run("kubectl dc retry web")
	early.AwaitEvents("2 awaiting-approval", "2 awaiting-approval")
}

func TestFailingReceiversHoldNothingUpAndShowNoAddress(t *testing.T) {
	c := cluster.Parallel(t)
	hanging, busy, moved, elsewhere, foreign, working := c.NewReceiver(), c.NewReceiver(), c.NewReceiver(), c.NewReceiver(), c.NewReceiver(), c.NewReceiver()
	hanging.Break(testregistry.Hang)
	var attempts atomic.Int32
	busy.Break(func(w http.ResponseWriter, _ *http.Request) {
		attempts.Add(1)
		w.Header().Set("Retry-After", "8")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	moved.Break(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	foreign.URL = strings.Replace(foreign.URL, "127.0.0.1", "localhost", 1)
	for name, receiver := range map[string]*harness.Receiver{"hanging": hanging, "busy": busy, "moved": moved, "foreign": foreign, "working": working} {
		receiver.Subscribe(name, "cloudevents")
	}
	c.Create(fixture.Config("web"))
	c.Until("the busy one is asked", func() bool { return attempts.Load() > 0 })
	c.Holds("Retry-After is heeded", 3*time.Second, func() bool { return attempts.Load() == 1 })
	working.AwaitEvents("1 started", "1 completed")
	busy.Break(nil)
	busy.AwaitEvents("1 started", "1 completed")
	var events string
	c.Until("events name each cause", func() bool {
		events = c.Run("kubectl get events --field-selector=reason=NotificationFailed")
		return !slices.ContainsFunc([]string{"429 Too Many", "307 Temporary", "notifications.allowed", "does not answer within"}, func(cause string) bool { return !strings.Contains(events, cause) })
	})
	log, err := os.ReadFile(server.Log)
	c.Must(err)
	harness.Equal(t, "the address shows", strings.Contains(events+string(log), "/s3cret"), false)
	harness.Equal(t, "messages to other hosts", len(elsewhere.Deliveries())+len(foreign.Deliveries()), 0)
	harness.Contains(t, c.Fails("kubectl dc notify test foreign"), "failed", "notifications.allowed")
	awaitMetric(c, `dc_apiserver_notification_results_total{format="cloudevents",result="failed"}`)
}

func TestTrialNeedsTheRightToTheSecret(t *testing.T) {
	c := cluster.Parallel(t)
	harness.Contains(t, c.Fails("kubectl dc notify test"), "has no receiver", extension.NotifyLabel)
	platform := c.NewReceiver()
	c.ApplyPolicy("notify: [{format: slack, secret: " + c.Namespace + "}]")
	harness.Contains(t, c.Fails("kubectl dc notify test"), "it does not exist")
	c.In(localcluster.Namespace).Run("kubectl create secret generic " + c.Namespace + " --from-literal=url=" + platform.URL)
	c.Grant("editor", "edit", "get secrets")
	harness.Contains(t, c.Fails("kubectl dc notify test --as=editor"), "you may not read the Secret")
	c.Run("kubectl dc notify test")
	harness.Equal(t, "messages", len(platform.Deliveries()), 1)
}
