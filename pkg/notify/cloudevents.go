package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"strconv"
	"time"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// cloudEvent is the structured mode of CloudEvents 1.0: https://github.com/cloudevents/spec/blob/v1.0.2/cloudevents/formats/json-format.md
type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            Data      `json:"data"`
}

// encodeCloudEvent signs as https://www.standardwebhooks.com says. Each attempt has its own timestamp, so that a receiver can refuse old ones.
func encodeCloudEvent(e Event, to Endpoint, now time.Time) (message, error) {
	m, err := jsonMessage("application/cloudevents+json; charset=utf-8", cloudEvent{
		SpecVersion: "1.0", ID: e.ID, Type: "io.dc-apiserver.rollout." + string(e.Type), Time: e.Time, DataContentType: "application/json", Data: e.Data,
		Source: path.Join("/apis", appsv1.SchemeGroupVersion.String(), "namespaces", e.Data.Namespace, "deploymentconfigs", e.Data.Name), Subject: revision.Name(e.Data.Name, e.Data.Revision),
	})
	timestamp := strconv.FormatInt(now.Unix(), 10)
	m.header.Set("webhook-id", e.ID)
	m.header.Set("webhook-timestamp", timestamp)
	if to.key != nil {
		m.header.Set("webhook-signature", sign(to.key, e.ID, timestamp, m.body))
	}
	return m, err
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%s.%s.%s", id, timestamp, body))
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
