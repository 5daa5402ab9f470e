package chart

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const (
	releasedSchema = `
type: object
additionalProperties: false
properties:
  replicas: {type: integer, minimum: 0, maximum: 9}
  format: {enum: [text, json]}
  args: {type: array, items: {type: string}}
  tolerations: {type: array}
  resources: {type: object}
  env: {type: object, additionalProperties: {type: boolean}}
  storage:
    type: object
    additionalProperties: false
    properties:
      size: {type: string, minLength: 1, pattern: Gi$}
`
	releasedValues = `
replicas: 1
format: text
resources: {memory: 1Gi}
storage: {size: 10Gi}
`
)

// edit replaces text in the schema or in the values.
type edit struct{ from, to string }

func tree(t *testing.T, edits ...edit) string {
	t.Helper()
	schema, values := releasedSchema, releasedValues
	for _, e := range edits {
		if count := strings.Count(schema+values, e.from); count != 1 {
			t.Fatalf("%q occurs %d times, want once", e.from, count)
		}
		schema, values = strings.Replace(schema, e.from, e.to, 1), strings.Replace(values, e.from, e.to, 1)
	}
	schemaJSON, err := yaml.YAMLToJSON([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"artifacts/chart/values.schema.json": {Data: schemaJSON}, "artifacts/chart/values.yaml": {Data: []byte(values)},
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBreaks(t *testing.T) {
	for name, test := range map[string]struct {
		edits []edit
		want  string
	}{
		"added value": {edits: []edit{{"      size:", "      type: {enum: [etcd], not: {}}\n      size:"}, {"{size: 10Gi}", "{size: 10Gi, type: etcd}"}}},
		"wider schema": {edits: []edit{
			{"type: integer, minimum: 0, maximum: 9", "type: number, minimum: -1, description: How many"},
			{"enum: [text, json]", "type: string, enum: [text, json, logfmt]"}, {", pattern: Gi$", ""},
		}},

		"removed value":        {[]edit{{"  tolerations: {type: array}\n", ""}}, "tolerations: no longer accepted"},
		"renamed nested value": {[]edit{{"      size:", "      capacity:"}}, "storage.size: no longer accepted"},
		"changed type":         {[]edit{{"type: integer", "type: string"}}, "replicas: type narrowed from [integer] to [string]"},
		"removed enum member":  {[]edit{{"[text, json]", "[text]"}}, "format: json is no longer accepted"},
		"added enum":           {[]edit{{"maximum: 9", "enum: [1, 2]"}}, "replicas: now limited to [1 2]"},
		"raised minimum":       {[]edit{{"minimum: 0", "minimum: 1"}}, "replicas: minimum raised to 1"},
		"lowered maximum":      {[]edit{{"maximum: 9", "maximum: 3"}}, "replicas: maximum lowered to 3"},
		"raised minLength":     {[]edit{{"minLength: 1", "minLength: 3"}}, "storage.size: minLength raised to 3"},
		"changed pattern":      {[]edit{{"Gi$", "0Gi$"}}, `storage.size: pattern changed from "Gi$" to "0Gi$"`},
		"required value":       {[]edit{{"\nproperties:", "\nrequired: [args]\nproperties:"}}, "the root: args is now required"},
		"changed items":        {[]edit{{"items: {type: string}", "items: {type: object}"}}, "args[]: type narrowed from [string] to [object]"},
		"added items":          {[]edit{{"{type: array}", "{type: array, items: {type: object}}"}}, "tolerations[]: type narrowed from [] to [object]"},
		"changed map values":   {[]edit{{"{type: boolean}", "{type: string}"}}, "env.*: type narrowed from [boolean] to [string]"},
		"closed object":        {[]edit{{"{type: object}", "{type: object, additionalProperties: false}"}}, "resources.*: no longer accepted"},
		"typed key of an open object": {[]edit{{"{type: object}", "{type: object, properties: {cpu: {type: string}}}"}},
			"resources.cpu: type narrowed from [] to [string]"},
		"other keyword": {[]edit{{"maximum: 9", "multipleOf: 2"}}, "replicas: the schema has a new or changed keyword that hack/compat cannot compare"},
		"keyword of a later draft": {[]edit{{"maximum: 9", "const: 1"}},
			"replicas: the schema has a new or changed keyword that hack/compat cannot compare"},

		"changed default":             {[]edit{{"10Gi", "20Gi"}}, `storage.size: default changed from "10Gi" to "20Gi"`},
		"removed default":             {[]edit{{"storage: {size: 10Gi}", ""}}, `storage.size: default changed from "10Gi" to null`},
		"key added to an open object": {[]edit{{"{memory: 1Gi}", "{memory: 1Gi, cpu: 1}"}}, `resources: default changed from {"memory":"1Gi"} to {"cpu":1,"memory":"1Gi"}`},
		"default changed to null":     {[]edit{{"replicas: 1", "replicas: null"}, {"type: integer", `type: [integer, "null"]`}}, "replicas: default changed from 1 to null"},
	} {
		t.Run(name, func(t *testing.T) {
			breaks, err := Breaks(tree(t), tree(t, test.edits...))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, strings.Join(breaks, "\n")); diff != "" {
				t.Errorf("breaks (-want +got):\n%s", diff)
			}
		})
	}
}
