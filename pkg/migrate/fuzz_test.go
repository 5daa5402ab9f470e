package migrate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// FuzzImport checks that any file gives an error, or objects that can be written and read again.
func FuzzImport(f *testing.F) {
	f.Add(config(following("app:latest", "lastTriggeredImage: a,")+` strategy: {type: Recreate, recreateParams: {pre: {tagImages: [{to: {kind: ImageStreamTag, name: "app:a"}}]}}},`, "image: ' '") +
		`{kind: ImageStream, metadata: {name: app}, spec: {tags: [{name: latest, from: {kind: DockerImage, name: "a.example/app:2"}}]}, status: {tags: [{tag: a, items: [{}]}]}}`)
	f.Add(`{kind: List, items: [{kind: Route, metadata: {name: a}, spec: {host: a.example, to: {name: a}, port: {targetPort: 80}, tls: {termination: edge, key: a, certificate: b}}},
		{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}]}`)
	f.Add(`[{apiVersion: v1, kind: RoleBinding, metadata: {name: a}, roleRef: {name: edit}, userNames: ["system:serviceaccount:a:b"], subjects: [{kind: ServiceAccount}]},
		{apiVersion: v1, kind: Role, metadata: {name: a}, rules: [{resources: [pods], verbs: [get]}]}]`)
	f.Add(`{kind: Template, labels: {a: "${A}"}, parameters: [{name: A, generate: expression, from: "[a-z]{4}"}, {name: B, value: "{}"}],
		objects: [{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: "${A}"}, spec: {template: "${{B}}"}}]}`)
	f.Add(`{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a, annotations: {a: b}}, spec: {backend: {serviceName: a, servicePort: 80}, rules: [{http: {paths: [{}]}}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := importText(text, Options{Namespace: "new", RunAs: 1000, Paused: true, FollowImages: len(text)%2 == 0})
		if err != nil {
			return
		}
		for _, object := range result.Objects {
			written, err := json.Marshal(object.fields)
			if err == nil {
				_, _, err = Read("out.json", bytes.NewReader(written))
			}
			if err != nil {
				t.Errorf("%s: %v", written, err)
			}
		}
	})
}

func TestTemplateLimits(t *testing.T) {
	for want, template := range map[string]string{
		"limit of 16 MiB": fmt.Sprintf(`{kind: Template, parameters: [{name: A, value: %s}], objects: [{kind: A, a: [%s]}]}`,
			strings.Repeat("a", 100_000), strings.Repeat(`"${A}",`, 1400)),
		"anchors expand past the limit": "a: &a [" + strings.Repeat("x,", 99) + "x]\nb: &b [" + strings.Repeat("*a,", 99) + "*a]\nc: [" + strings.Repeat("*b,", 99) + "*b]",
		"ranges of at most 1024":        `{kind: Template, parameters: [{name: A, generate: expression, from: "[a-\U0010ffff]{1}"}]}`,
		"limit of 1024 bytes":           `{kind: Template, parameters: [{name: A, generate: expression, from: "` + strings.Repeat("[a]{1}", 200) + `"}]}`,
	} {
		if _, err := importText(template, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
}
