package notify

import (
	"strings"
	"time"
)

// slackMessage is the payload of an incoming webhook: https://docs.slack.dev/messaging/formatting-message-text
type slackMessage struct {
	Text string `json:"text"`
	// Markup is off, so that a tenant's * and ` stay as they are.
	Markup      bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
}

// slackEscaper has the three characters by which a text could mention people or hide a link.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func encodeSlack(e Event, _ Endpoint, _ time.Time) (message, error) {
	lines := []string{e.headline()}
	for _, f := range e.facts() {
		lines = append(lines, f.label+": "+f.value)
	}
	return jsonMessage("application/json", slackMessage{Text: slackEscaper.Replace(strings.Join(append(lines, e.command()), "\n"))})
}
