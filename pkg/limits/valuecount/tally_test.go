package valuecount

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

var small = Count{Values: 1000, Objects: 20, LongestList: 10, TextBytes: 1000}

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

func TestTextIsCountedAlikeInJSONAndYAML(t *testing.T) {
	for document, want := range map[string]string{
		`{"a":` + list("{}", 10) + `}`:             "",
		`{"a":"` + list("{}", 100) + `"}`:          "",
		`{"a":` + list("{}", 11) + `}`:             "10 objects in one list",
		`{"a":` + list("null", 11) + `}`:           "10 objects in one list",
		list(`{"a":`+list("{}", 6)+`}`, 3):         "20 objects in all its lists",
		`{"a":{"b":1},"c":` + list("1", 997) + `}`: "1000 fields",
	} {
		_, asJSON := JSON([]byte(document), small)
		_, asYAML := YAML([]byte("# no JSON\n"+document), small)
		for _, err := range []error{asJSON, asYAML} {
			if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%.40s gives %v, want %q", document, err, want)
			}
		}
	}
}

func TestYAMLAliasesAreExpanded(t *testing.T) {
	for document, want := range map[string]string{
		"a: &a " + list("{}", 8) + "\nb: [*a, *a]":                          "20 objects",
		"a: &a " + strings.Repeat("x", 100) + "\nb: " + list("*a", 10):      "1000 bytes",
		"a: &a {" + strings.Repeat("x", 100) + ": 1}\nb: " + list("*a", 10): "1000 bytes",
		"a: &a [*a]": "1000 fields",
	} {
		if _, err := YAML([]byte(document), small); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s gives %v, want %q", document, err, want)
		}
	}
}

func TestProtobuf(t *testing.T) {
	fields := metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(list("1", 1000))}
	for want, pod := range map[string]corev1.Pod{
		"<nil>":                  {Spec: corev1.PodSpec{Hostname: strings.Repeat("\n\x00", 5000), Containers: make([]corev1.Container, 10)}},
		"10 objects in one list": {Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: make([]corev1.EnvVar, 11)}}}},
		"1000 fields":            {Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{SupplementalGroups: make([]int64, 1000)}}},
		"1000 fields and list":   {ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{fields}}},
	} {
		message, err := pod.Marshal()
		if err == nil {
			_, err = Protobuf(message, reflect.TypeFor[corev1.Pod](), small)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestProtobufListThatIsAMessage(t *testing.T) {
	message, err := (&appsv1.DeploymentConfigSpec{Triggers: make([]appsv1.DeploymentTriggerPolicy, 11)}).Marshal()
	if err == nil {
		_, err = Protobuf(message, reflect.TypeFor[appsv1.DeploymentConfigSpec](), small)
	}
	if !strings.Contains(fmt.Sprint(err), "10 objects in one list") {
		t.Errorf("got %v", err)
	}
}

// FuzzCounts checks that what passes a count decodes to no more than the limit.
func FuzzCounts(f *testing.F) {
	message, _ := (&corev1.PodSpec{Containers: make([]corev1.Container, 10)}).Marshal()
	for _, seed := range []string{`{"containers":` + list("{}", 10) + `}`, "a: &a {}\ncontainers: [*a, ~]", "containers:\n-\n-\n", string(message), `[[{"a":1}]]]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		var fromJSON, fromYAML, fromProtobuf corev1.PodSpec
		if _, err := JSON(document, small); err == nil {
			_ = json.Unmarshal(document, &fromJSON)
		}
		if _, err := YAML(document, small); err == nil {
			_ = yaml.Unmarshal(document, &fromYAML)
		}
		if _, err := Protobuf(document, reflect.TypeFor[corev1.PodSpec](), small); err == nil {
			_ = fromProtobuf.Unmarshal(document)
		}
		if most := max(len(fromJSON.Containers), len(fromYAML.Containers), len(fromProtobuf.Containers)); most > small.Objects {
			t.Errorf("%d containers are decoded", most)
		}
	})
}
