package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

func TestFilesAreReadAsTheyWereMeant(t *testing.T) {
	const template = "{kind: Template, metadata: {name: t}, labels: {release: 2.10}, parameters: [{name: N, value: 3}, {name: V, value: 1.10}], objects: [%s]}"
	inTemplate := func(object string) string {
		return strings.ReplaceAll(fmt.Sprintf(template, strings.TrimSuffix(object, "\n---\n")), "name: N,", "name: 'N',")
	}
	importCases{
		"numbers and booleans keep their spelling": {
			config("", "image: a, env: [{name: A, value: 8080}, {name: B, value: 1.10}, {name: C, value: 007}, {name: D, value: yes}, {name: E, value: 1e3}, {name: F, value: 123456789012345678901234}]"),
			Options{}, []string{`"8080"`, `"1.10"`, `"007"`, `"yes"`, `"1e3"`, `"123456789012345678901234"`}, "env[1].value: it is now text",
		},
		"so they do in JSON, a list and an anchor": {
			`{"kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":1.0}} {"kind":"List","items":[{"kind":"ConfigMap","metadata":{"name":"b"},"data":{"b":2.50}}]}` +
				"\n---\n{kind: ConfigMap, metadata: {name: c, labels: &l {c: 3.0}}, data: {<<: *l}}",
			Options{}, []string{`"a":"1.0"`, `"b":"2.50"`, `"data":{"c":"3.0"}`}, "",
		},
		"parameters fit their fields": {
			inTemplate(config(`replicas: "${N}", paused: "False",`, `image: a, args: ["${{V}}", "${{N}}", 0.10], ports: [{containerPort: "${N}"}], readinessProbe: {tcpSocket: {port: "${N}"}}`)),
			Options{}, []string{`"replicas":3`, `"paused":false`, `["1.10","3","0.10"]`, `"containerPort":3`, `"port":3`, `"release":"2.10"`}, "spec.replicas: its text is now a number",
		},
		"so they do in a Template's List": {"{kind: Template, Objects: [{kind: List, items: [{kind: ConfigMap, metadata: {name: a}, data: {a: 1.10}}]}]}", Options{}, []string{`"a":"1.10"`}, ""},
		"a chart's value in a Secret":     {"{kind: Secret, metadata: {name: a}, stringData: {a: '{{ .Values.a }}'}}", Options{}, nil, "to supply: in.yaml: Secret/a: stringData.a: it is an unrendered"},
		"a file's mode is octal": {
			"{kind: Pod, metadata: {name: a}, spec: {volumes: [{name: a, secret: {defaultMode: '0644'}}]}}", Options{}, []string{`"defaultMode":420`}, "",
		},
		"keys in another case": {
			"{Kind: Template, Objects: [{Kind: Service, APIVersion: v1, Metadata: {Name: a, labels: {App: b}}, spec: {Ports: [{Port: 80}]}}]}",
			Options{}, []string{`{"apiVersion":"v1","kind":"Service","metadata":{"labels":{"App":"b"},"name":"a"},"spec":{"ports":[{"port":80}]}}`}, "spec.Ports: it is taken as ports",
		},
		"line ends of CR alone":       {"kind: Secret\rmetadata: {name: a}\r---\rkind: Secret\rmetadata: {name: b}\r", Options{}, []string{`"a"`, `"b"`}, ""},
		"actions in an alerting rule": {"{kind: ConfigMap, metadata: {name: a}, data: {rule: '{{ .Labels.job }}'}}", Options{}, []string{".Labels.job"}, ""},
		"a chart's own objects stay as they are": {
			"# Source: shop/templates/a.yaml\n{apiVersion: v1, kind: Service, metadata: {generateName: a, uid: u}, spec: {clusterIP: 10.0.0.9, future: null}}\n---\n" +
				"{apiVersion: v1, kind: Event, metadata: {name: e, annotations: {postrenderer.helm.sh/postrender-filename: e}}}",
			Options{Namespace: "shop"}, []string{`{"apiVersion":"v1","kind":"Service","metadata":{"generateName":"a","uid":"u"},"spec":{"clusterIP":"10.0.0.9","future":null}}`, `"Event"`}, "!:",
		},
	}.run(t)
}

func TestWhatOnlyOpenShiftProvidesIsReported(t *testing.T) {
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {ingress: [{from: [{namespaceSelector: {matchLabels: {%s}}}]}]}}"
	for input, want := range map[string]Cause{
		"{kind: Service, metadata: {name: a, annotations: {service.beta.openshift.io/serving-cert-secret-name: a}}}":                              NeedsCertificate,
		"{kind: ConfigMap, metadata: {name: a, labels: {config.openshift.io/inject-trusted-cabundle: 'true'}}}":                                   NeedsCertificate,
		"{kind: ServiceAccount, metadata: {name: a, annotations: {serviceaccounts.openshift.io/oauth-redirectreference.a: '{}'}}}":                NeedsLogin,
		config("", "image: proxy, args: [--provider=openshift]"):                                                                                  NeedsLogin,
		config("", "image: a, env: [{name: FROM, value: 'docker-registry.default.svc:5000/shop'}]"):                                               NeedsImage,
		"{kind: RoleBinding, metadata: {name: a}, roleRef: {name: 'system:openshift:scc:anyuid'}}":                                                NeedsPrivileges,
		"{kind: Role, metadata: {name: a}, rules: [{resources: [securitycontextconstraints], verbs: [use]}]}":                                     NeedsPrivileges,
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, annotations: {" + route.RouterPrefix + "ip_whitelist: 10.0.0.1}}}": NeedsProtection,
		"{apiVersion: example.com/v1, kind: Task, metadata: {name: a}, spec: {image: 'docker-registry.default.svc:5000/shop/cli'}}":               NeedsImage,
		"{kind: SecurityContextConstraints, metadata: {name: a}}":                                                                                 NeedsPrivileges,
		fmt.Sprintf(policy, "network.openshift.io/policy-group: ingress"):                                                                         NeedsNetworkPolicy,
		fmt.Sprintf(policy, "kubernetes.io/metadata.name: openshift-ingress"):                                                                     NeedsNetworkPolicy,
		fmt.Sprintf(policy, "team: shop"): "",
	} {
		result, err := importText("---\n"+input, Options{})
		var got Cause
		for _, note := range result.Notes {
			got += note.Cause
		}
		if got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", input, got, err, want)
		}
	}
}

func TestKeptStreams(t *testing.T) {
	const (
		internal = "image-registry.openshift-image-registry.svc:5000"
		exported = "{apiVersion: v1, kind: ImageStream, metadata: {name: app, namespace: shop, uid: u}, status: {tags: [{tag: live, items: [{dockerImageReference: '" + internal + "/shop/app@sha256:1'}]}]}}\n---\n"
		workload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop, annotations: {image.openshift.io/triggers:
			'[{"from":{"kind":"ImageStreamTag","name":"app:live"},"fieldPath":"spec.template.spec.containers[0].image"}]'}}, spec: {template: {spec: {containers: [{name: a, image: ' '}]}}}}`
	)
	kept := Options{KeepStreams: true, Rewrites: map[string]string{internal: "mirror.example"}}
	importCases{
		"a pushed tag gets a source": {
			exported + config(following("app:live", ""), "image: ' '"), kept,
			[]string{`"image.openshift.io/v1"`, `"name":"mirror.example/shop/app@sha256:1"`, `{"kind":"ImageStreamTag","name":"app:live"}`, "!status"}, "!to supply",
		},
		"a workload keeps its blank image": {exported + workload, kept, []string{`"image":" "`}, "!to supply"},
		"or else gets the source":          {exported + workload, Options{Rewrites: kept.Rewrites}, []string{`"image":"mirror.example/shop/app@sha256:1"`}, "!to supply"},
		"another namespace's stream": {
			config(strings.Replace(following("db:10", ""), "kind:", "namespace: openshift, kind:", 1), "image: ' '"), kept, nil, "it follows openshift/db:10",
		},
	}.run(t)
}
