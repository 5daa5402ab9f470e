package cli

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
)

// queries has the server run the queries of the plan and of its policies against the serving revision. If it will not, they are only parsed.
func (i *inspection) queries(ctx context.Context) {
	plan, _ := release.Of(i.config)
	var (
		findings   []checks.Finding
		hasQueries bool
	)
	for _, check := range plan.Checks {
		if query, is := check.Metric.(checks.Query); is {
			if hasQueries = true; query.Lint() != nil {
				findings = append(findings, checks.Finding{Check: check.Name, Message: query.Lint().Error(), Blocks: true})
			}
		}
	}
	text, err := json.Marshal(i.config.Annotations[extension.ReleaseAnnotation])
	utilruntime.Must(err) // A string encodes.
	result := i.apps.AppsV1().RESTClient().Post().Namespace(i.Namespace).Resource("deploymentconfigs").Name(i.Name).SubResource("queries").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(text).Do(ctx)
	if err = result.Error(); err == nil {
		answer, _ := result.Raw()
		findings = nil
		err = json.Unmarshal(answer, &findings)
	}
	if err != nil && hasQueries {
		i.found("checks", doubt, "the queries cannot be run: %v", err)
	}
	for _, finding := range findings {
		level := doubt
		if finding.Blocks {
			level = problem
		}
		i.found("checks", level, "%s: %s", finding.Check, finding.Message)
	}
}
