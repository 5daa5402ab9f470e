package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	textunicode "golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
)

var sample = Event{ID: "id", Type: policyv1.EventAwaitingApproval, Time: time.Unix(1800000000, 0).UTC(), Data: Data{
	Namespace: "shop", Name: "web", Revision: 4, Step: 2, Images: []string{"web:4"}, Approvers: []string{}, Cause: "<!channel> & [*x*](http://a.example)",
}}

// The payloads have the shapes that each service documents; the addresses are beside their types.
func TestPayloads(t *testing.T) {
	const command = "kubectl dc approve web --revision=4 --step=2 -n shop"
	for format, want := range map[policyv1.NotificationFormat]string{
		policyv1.FormatCloudEvents: `{"specversion":"1.0","id":"id","source":"/apis/apps.openshift.io/v1/namespaces/shop/deploymentconfigs/web",
			"type":"io.dc-apiserver.rollout.awaiting-approval","subject":"web-4","time":"2027-01-15T08:00:00Z","datacontenttype":"application/json",
			"data":{"namespace":"shop","name":"web","revision":4,"step":2,"images":["web:4"],"author":"","cause":"<!channel> & [*x*](http://a.example)","approvers":[],"reason":""}}`,
		policyv1.FormatSlack: `{"text":"shop/web: revision 4 waits for approval\nImages: web:4\nCause: &lt;!channel&gt; &amp; [*x*](http://a.example)\n` + command + `","mrkdwn":false,"unfurl_links":false}`,
		policyv1.FormatTeams: `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","contentUrl":null,"content":{
			"$schema":"http://adaptivecards.io/schemas/adaptive-card.json","type":"AdaptiveCard","version":"1.4","body":[
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"shop/web: revision 4 waits for approval","weight":"Bolder","size":"Medium"}]},
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"Images: ","weight":"Bolder"},{"type":"TextRun","text":"web:4"}]},
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"Cause: ","weight":"Bolder"},{"type":"TextRun","text":"<!channel> & [*x*](http://a.example)"}]},
			{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"` + command + `","fontType":"Monospace"}]}]}}]}`,
	} {
		var got, wanted any
		m, err := formats[format].encode(sample, Endpoint{}, time.Now())
		if err := errors.Join(err, json.Unmarshal(m.body, &got), json.Unmarshal([]byte(want), &wanted)); err != nil {
			t.Fatal(format, err)
		}
		if diff := gocmp.Diff(wanted, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func secretWith(data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	return Trim(secret)
}

// The values are the test vector of the Standard Webhooks libraries.
func TestSignature(t *testing.T) {
	endpoint, err := ReadEndpoint(secretWith(map[string]string{"url": "https://a.example", "key": "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}))
	const want = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
	if got := sign(endpoint.key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)); got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestSecretsAsPeopleWriteThem(t *testing.T) {
	const address = "https://a.example/s3cret"
	utf16, _ := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(address + "\r\n")
	for _, written := range []map[string]string{
		{"url": address, "events": "failed,held"}, {"url": "\ufeff" + address + "\r\n", "events": "Failed, held\n"},
		{"url": utf16, "events": `["failed", "held"]`}, {"url": " " + address, "events": "- failed\n- io.dc-apiserver.rollout.held"},
	} {
		if got, err := ReadEndpoint(secretWith(written)); err != nil || got.url.String() != address || fmt.Sprint(got.events) != "[failed held]" {
			t.Errorf("%q: got %+v and %v", written, got, err)
		}
	}
	for want, written := range map[string]map[string]string{
		"https://": {"url": "a.example/s3cret"}, "key url": {"URL": address}, "at most": {"url": address + strings.Repeat("x", 5000)},
		"whsec_": {"url": address, "key": "s3cret"}, "awaiting-approval": {"url": address, "events": "s3cret"},
	} {
		if _, err := ReadEndpoint(secretWith(written)); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("got %v, want an error with %q and without the secret", err, want)
		}
	}
}

func TestWhichHostsATeamMayName(t *testing.T) {
	sender := NewSender(append([]string{"chat.internal:8443"}, DefaultAllowed...), nil)
	for address, want := range map[string]bool{
		"https://hooks.slack.com/a": true, "https://HOOKS.slack.com:443/a": true, "https://tenant.webhook.office.com/a": true, "https://chat.internal:8443": true,
		"https://hooks.slack.com.a.example": false, "https://hooks.slack.com@a.example": false, "https://a.example/hooks.slack.com": false,
		"https://evilwebhook.office.com": false, "https://chat.internal": false, "https://a.example#.webhook.office.com": false,
	} {
		parsed, _ := url.Parse(address)
		if _, err := sender.clientFor(Receiver{}, parsed); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestWildcardAdmitsNoLocalAddress(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	secret, sender := secretWith(map[string]string{"url": receiver.URL}), NewSender([]string{"*"}, nil)
	_, ofTeam := sender.Send(t.Context(), sample, Receiver{Format: policyv1.FormatSlack}, secret)
	if _, ofPolicy := sender.Send(t.Context(), sample, Receiver{Format: policyv1.FormatSlack, OfPolicy: true}, secret); !errors.Is(ofTeam, errLocal) || ofPolicy != nil {
		t.Errorf("got %v for a team and %v for a policy", ofTeam, ofPolicy)
	}
}
