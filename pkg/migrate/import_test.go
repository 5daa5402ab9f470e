package migrate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func importText(text string, options Options) (Result, error) {
	objects, notes, err := Read("in.yaml", strings.NewReader(text))
	if err != nil {
		return Result{}, err
	}
	options.Random = rand.NewChaCha8([32]byte{})
	result, err := Import(objects, options)
	result.Notes = append(notes, result.Notes...)
	return result, err
}

// config is an old config with one container, whose spec starts with the given fields.
func config(spec, container string) string {
	return "{apiVersion: v1, kind: DeploymentConfig, metadata: {name: web, namespace: shop}, spec: {" + spec +
		" template: {spec: {containers: [{name: app, " + container + "}]}}}}\n---\n"
}

func following(tag, more string) string {
	return "triggers: [{type: ImageChange, imageChangeParams: {automatic: true, containerNames: [app], " + more + " from: {kind: ImageStreamTag, name: '" + tag + "'}}}],"
}

func TestImport(t *testing.T) {
	const (
		streams = `{apiVersion: v1, kind: ImageStream, metadata: {name: app, namespace: shop}, spec: {tags: [
			{name: latest, from: {kind: ImageStreamTag, name: "2"}}, {name: "2", from: {kind: DockerImage, name: "vendor.example/app:2"}},
			{name: nightly, from: {kind: DockerImage, name: "vendor.example/app:edge"}, importPolicy: {scheduled: true}},
			{name: loop, from: {kind: ImageStreamTag, name: "app:loop"}}]}}` + "\n---\n"
		internal = "image-registry.openshift-image-registry.svc:5000"
		live     = "lastTriggeredImage: '" + internal + "/shop/app@sha256:new',"
		service  = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}\n---\n"
	)
	mirror := map[string]string{internal: "mirror.example", "vendor.ex": "wrong.example"}

	importCases{
		"old version and fields": {
			config("replicas: 1,", "image: a, capabilities: {}"), Options{},
			[]string{`"apiVersion":"apps.openshift.io/v1"`, "!capabilities", "!triggers"}, "spec.template.spec.containers[0].capabilities: there is no such field",
		},
		"an alias becomes a plain image": {
			streams + config(following("app:latest", ""), "image: ' '"), Options{Rewrites: mirror},
			[]string{`"image":"vendor.example/app:2"`, `"triggers":[{"type":"ConfigChange"}]`, "!ImageStream"}, "no push rolls out unasked",
		},
		"a scheduled source stays a trigger": {
			streams + config(following("app:nightly", ""), "image: ' '"), Options{}, []string{`"from":{"kind":"DockerImage","name":"vendor.example/app:edge"}`}, "",
		},
		"a loop of aliases has no source": {
			streams + config(following("app:loop", ""), "image: ' '"), Options{}, []string{`"kind":"ImageStreamTag"`}, "--map shop/app:loop=IMAGE",
		},
		"a map reaches triggers, hooks and internal names": {
			config(following("app:ci", "")+"strategy: {rollingParams: {post: {tagImages: [{to: {kind: ImageStreamTag, name: 'app:ci'}}]}}},", "image: x}, {name: side, image: '"+internal+"/shop/app:ci'"),
			Options{Sources: map[string]string{"shop/app:ci": "ci.example/app:1"}},
			[]string{`"to":{"kind":"DockerImage","name":"ci.example/app:1"}`, `"image":"ci.example/app:1","name":"app"`, `"image":"ci.example/app:1","name":"side"`}, "",
		},
		"an export keeps the digest that ran": {
			config(following("app:latest", live), "image: '"+internal+"/shop/app@sha256:new'") +
				`{apiVersion: v1, kind: ReplicationController, metadata: {name: web-1, namespace: shop, annotations: {openshift.io/deployment-config.name: web,
				openshift.io/deployment.phase: Complete}}, spec: {replicas: 1, template: {spec: {containers: [{name: app, image: "` + internal + `/shop/app@sha256:old"}]}}}}`,
			Options{Rewrites: mirror, Paused: true}, []string{`"image":"mirror.example/shop/app@sha256:old"`, `"paused":true`, "!ImageChange", "!web-1"}, "it is a revision",
		},
		"or follows its tag": {
			config(following("app:latest", live), "image: x"), Options{Rewrites: mirror, FollowImages: true},
			[]string{`"from":{"kind":"DockerImage","name":"mirror.example/shop/app:latest"}`, "!lastTriggeredImage"}, "",
		},
		"an internal image is left to supply": {config("", "image: '"+internal+"/shop/app:1'"), Options{}, nil, "to supply: in.yaml: DeploymentConfig/web: spec.template.spec.containers[0].image"},
		"what the old cluster assigned": {
			`{kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: a, uid: u, namespace: old}, spec: {clusterIP: 172.30.0.1}, status: {}},
			{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {clusterIP: None}},
			{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, uid: u}, spec: {volumeName: pv1}},
			{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: a-token-abcde, uid: u}},
			{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, secrets: [{name: a-token-abcde}, {name: mine}]},
			{apiVersion: v1, kind: Pod, metadata: {name: made, ownerReferences: [{controller: true, kind: Job, name: j}]}}]}`,
			Options{Namespace: "new"}, []string{`"clusterIP":"None"`, `"secrets":[{"name":"mine"}]`, "!172.30", "!pv1", "!uid", "!status", "!old", "!token", "!made"}, "copy its data",
		},
		"run-as fills only the gaps": {
			config("", "image: a, securityContext: {allowPrivilegeEscalation: true}"), Options{RunAs: 1001},
			[]string{`{"allowPrivilegeEscalation":true,"capabilities":{"drop":["ALL"]}}`, `"fsGroup":1001,"runAsGroup":0,"runAsNonRoot":true,"runAsUser":1001`}, "",
		},
		"a claim without fsGroup": {config("", "image: a}], volumes: [{name: v, persistentVolumeClaim: {claimName: c}"), Options{}, nil, "--run-as adds it"},
		"a Route": {
			service + "{apiVersion: v1, kind: Route, metadata: {name: r}, spec: {host: a.example, path: /p, to: {name: web}, port: {targetPort: 8080}, alternateBackends: [{name: other, weight: 1}]," +
				" tls: {termination: edge, certificate: CERT, key: KEY}}}", Options{},
			[]string{`"port":{"number":80}`, `"path":"/p"`, `"tls":[{"hosts":["a.example"],"secretName":"r-route-tls"}]`, `"tls.key":"KEY"`}, "spec.alternateBackends: all requests go to web",
		},
		"old RBAC": {
			"{apiVersion: v1, kind: Role, metadata: {name: r}, rules: [{resources: [deploymentconfigs], verbs: [get]}]}\n---\n" +
				"{apiVersion: v1, kind: RoleBinding, metadata: {name: b, namespace: old}, roleRef: {name: r, namespace: old}, userNames: ['system:serviceaccount:old:ci'], groupNames: [devs]}",
			Options{Namespace: "new"},
			[]string{`"apiGroups":["","apps.openshift.io"]`, `"kind":"Role","name":"r"}`, `{"kind":"ServiceAccount","name":"ci","namespace":"new"}`, `"kind":"Group","name":"devs"`}, "",
		},
		"parameters": {
			`{apiVersion: v1, kind: Template, labels: {t: "${A}"}, parameters: [{name: A, value: a}, {name: B}, {name: C, value: "3"}, {name: D, generate: expression, from: "x[7]{2}"}],
			objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "${A}-${D}", namespace: fixed}, data: {"${A}": "${B} ${HOME}"}},
			{apiVersion: apps/v1beta1, kind: Deployment, metadata: {name: d}, spec: {replicas: "${{C}}", template: {metadata: {labels: {a: b}}}}}]}`,
			Options{Parameters: map[string]string{"B": `"${A}`}},
			[]string{`"name":"a-x77"`, `"data":{"a":"\"${A} ${HOME}"}`, `"labels":{"t":"a"}`, `"replicas":3`, `"matchLabels":{"a":"b"}`, "!fixed"}, "generated a value for D",
		},
		"what the server would refuse": {config("replicas: -1,", "image: a"), Options{}, nil, "spec.replicas: the server will refuse it"},
		"an old autoscaler": {
			"{apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {apiVersion: v1, kind: DeploymentConfig}," +
				" metrics: [{resource: {name: cpu, targetAverageUtilization: 70}}]}}", Options{},
			[]string{`"autoscaling/v2"`, `"target":{"averageUtilization":70,"type":"Utilization"}`, `{"apiVersion":"apps.openshift.io/v1","kind":"DeploymentConfig"}`}, "",
		},
		"a stream of the same name in another namespace": {
			strings.Replace(streams, ", namespace: shop", "", 1) + config(strings.Replace(following("app:latest", ""), "kind:", "namespace: openshift, kind:", 1), "image: ' '"),
			Options{}, []string{"!vendor"}, "--map openshift/app:latest=IMAGE",
		},
		"nothing starts it": {config("triggers: [],", "image: a"), Options{}, nil, "until 'kubectl dc latest web'"},
		"a key given twice": {"kind: ConfigMap\nmetadata: {name: a}\ndata: {a: one}\ndata: {a: two}\n", Options{}, []string{`"two"`}, `line 5: key "data" already set`},
	}.run(t)
}

// In importCases, want is part of the output as JSON, and said part of the report. A part that starts with ! must be absent.
type importCases map[string]struct {
	input   string
	options Options
	want    []string
	said    string
}

func (cases importCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			result, err := importText(strings.ReplaceAll("---\n"+c.input, "\t", " "), c.options)
			if err != nil {
				t.Fatal(err)
			}
			var output []byte
			for _, object := range result.Objects {
				encoded, _ := json.Marshal(object.fields)
				output = append(output, encoded...)
			}
			for _, part := range c.want {
				if text, absent := strings.CutPrefix(part, "!"); bytes.Contains(output, []byte(text)) == absent {
					t.Errorf("want %s in\n%s", part, output)
				}
			}
			text, absent := strings.CutPrefix(c.said, "!")
			if report := fmt.Sprint(result.Notes); strings.Contains(report, text) == absent {
				t.Errorf("want %q in\n%s", c.said, report)
			}
		})
	}
}

func TestErrorsNameFileObjectAndField(t *testing.T) {
	template := func(parameter string) string {
		return "kind: Template\nmetadata: {name: t}\nparameters: [" + parameter + "]"
	}
	for input, want := range map[string]string{
		config("replicas: two,", "image: a"):                            "in.yaml: DeploymentConfig/web: spec.replicas: it must be of type int32",
		config("", "env: [{name: A, value: [1]}]"):                      "containers[0].env[0].value: it must be text",
		config("", "resources: {limits: {cpu: lots}}"):                  "resources.limits[cpu]: quantities must match",
		template("{name: A, required: true}"):                           "in.yaml: Template/t: parameters[0]: A: it is required",
		template("{name: A, value: {b: c}}"):                            "A: its value must be text",
		template("{name: A, generate: expression, from: '[a-z]{999}'}"): "a length from 1 to 255",
		"kind: Secret\n---\nname: x":                                    "in.yaml: document 2: kind: it is missing",
		"kind: Secret":                                                  "metadata.name",
		"{kind: TEMPLATE, metadata: {name: t}}":                         "TEMPLATE/t: kind:",
		"kind: Secret\nmetadata:\n  name: {{ include \"name\" . }}":     "in.yaml: it is an unrendered Helm template",
		"{{- if .Values.enabled }}\nkind: Secret":                       "unrendered Helm template",
		config("", `image: "{{ .Values.image }}"`):                      "unrendered Helm template",
		routed("", "to: {name: blue, weight: '${W}'}"):                  "spec.to.weight: it must be of type int32",
		"kind: Secret\npassword: *secret":                               "document 1: a value starts with * and",
		"a: [":                                                          "in.yaml: document 1:",
	} {
		if _, err := importText("---\n"+input, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
	if _, err := importText(template(""), Options{Parameters: map[string]string{"TYPO": ""}}); !strings.Contains(fmt.Sprint(err), "TYPO") {
		t.Errorf("an unknown parameter gives %v", err)
	}
}

func TestReadTakesWhatWindowsWrites(t *testing.T) {
	const manifest = "kind: Secret\r\nmetadata:\r\n  name: a\r\n"
	for _, text := range []string{"\xef\xbb\xbf" + manifest, "\xff\xfe" + strings.Join(strings.Split(manifest, ""), "\x00") + "\x00"} {
		if objects, _, err := Read("in.yaml", strings.NewReader(text)); fmt.Sprint(objects, err) != "[Secret/a] <nil>" {
			t.Errorf("%q gives %v and %v", text, objects, err)
		}
	}
}
