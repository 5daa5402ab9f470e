package notify

import (
	"encoding/json"
	"net/http"
	"time"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
)

// formats lists the formats. A new one is one file, one line here, and one more value of policyv1.NotificationFormat.
var formats = map[policyv1.NotificationFormat]struct {
	encode func(Event, Endpoint, time.Time) (message, error)
	isChat bool
}{
	policyv1.FormatCloudEvents: {encodeCloudEvent, false},
	policyv1.FormatSlack:       {encodeSlack, true},
	policyv1.FormatTeams:       {encodeTeams, true},
}

// message is what is posted.
type message struct {
	header http.Header
	body   []byte
}

func jsonMessage[T any](contentType string, content T) (message, error) {
	body, err := json.Marshal(content)
	return message{http.Header{"Content-Type": {contentType}}, body}, err
}

// IsFormat reports whether a label's value is one of the formats.
func IsFormat(format policyv1.NotificationFormat) bool { return formats[format].encode != nil }
