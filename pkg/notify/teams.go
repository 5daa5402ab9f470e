package notify

import (
	"time"
)

// teamsMessage is the payload of a workflow's webhook: https://learn.microsoft.com/connectors/teams/#microsoft-teams-webhook
type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	ContentURL  *string      `json:"contentUrl"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string     `json:"$schema"`
	Type    string     `json:"type"`
	Version string     `json:"version"`
	Body    []richText `json:"body"`
}

// richText is a RichTextBlock. Unlike a TextBlock and a FactSet, it does not read a tenant's text as Markdown.
type richText struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Weight   string `json:"weight,omitempty"`
	Size     string `json:"size,omitempty"`
	FontType string `json:"fontType,omitempty"`
}

func encodeTeams(e Event, _ Endpoint, _ time.Time) (message, error) {
	card := adaptiveCard{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.4"}
	line := func(runs ...textRun) {
		for i := range runs {
			runs[i].Type = "TextRun"
		}
		card.Body = append(card.Body, richText{"RichTextBlock", runs})
	}
	line(textRun{Text: e.headline(), Weight: "Bolder", Size: "Medium"})
	for _, f := range e.facts() {
		line(textRun{Text: f.label + ": ", Weight: "Bolder"}, textRun{Text: f.value})
	}
	line(textRun{Text: e.command(), FontType: "Monospace"})
	return jsonMessage("application/json", teamsMessage{"message", []teamsAttachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}}})
}
