package stored

import (
	"encoding/json"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// Decoding JSON ignores unknown fields, so only writing an annotation again shows that a field was renamed or dropped.
func TestRevisionAnnotationsLoseNoField(t *testing.T) {
	for _, from := range recordedReleases {
		for _, rc := range readRecording(t, from).Revisions {
			t.Run(from.Version+"/"+rc.Name, func(t *testing.T) {
				c, r := &harness.Case{T: t}, revision.From(&rc)
				c.Must(r.Damage())

				rewritten := r.Copy()
				rewritten.SetState(stateOf(c, r))
				expectSameJSON(c, revision.StateAnnotation, rewritten.Annotations[revision.StateAnnotation], r.Annotations[revision.StateAnnotation])

				config, err := r.Config()
				c.Must(err)
				encoded, err := revision.Encode(config)
				c.Must(err)
				expectSameJSON(c, revision.EncodedConfigAnnotation, encoded, r.Annotations[revision.EncodedConfigAnnotation])
			})
		}
	}
}

func expectSameJSON(c *harness.Case, what, got, want string) {
	c.Helper()
	var gotFields, wantFields map[string]any
	c.Must(json.Unmarshal([]byte(got), &gotFields))
	c.Must(json.Unmarshal([]byte(want), &wantFields))
	harness.Equal(c, what, gotFields, wantFields)
}
