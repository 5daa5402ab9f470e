package userclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// comparedParts are the parts of a revision that are compared as text.
var comparedParts = []struct {
	name string
	text func(*revision.Revision) (string, error)
}{{"template", TemplateOf}, {"strategy", strategyOf}, {"release plan", planOf}}

// Diff writes what differs between two revisions, as a unified diff. from is nil before a first rollout.
func (c Client) Diff(ctx context.Context, out io.Writer, from, to *revision.Revision) error {
	for _, part := range comparedParts {
		after, err := part.text(to)
		before, name := "", "nothing"
		if from != nil && err == nil {
			name = from.Name + " " + part.name
			before, err = part.text(from)
		}
		if err != nil {
			return err
		}
		if err := WriteDiff(out, name, to.Name+" "+part.name, before, after); err != nil {
			return err
		}
	}
	if from == nil {
		return nil
	}
	return c.diffConfiguration(ctx, out, from, to)
}

// diffConfiguration has the server compare the copies, so that the user needs no right to ConfigMaps or Secrets.
func (c Client) diffConfiguration(ctx context.Context, out io.Writer, from, to *revision.Revision) error {
	older, newer := from, to
	if from.Number > to.Number {
		older, newer = to, from
	}
	earlier, earlierErr := older.SharedConfig()
	later, laterErr := newer.SharedConfig()
	if err := cmp.Or(earlierErr, laterErr); err != nil {
		return err
	}
	reloaded := trigger.ChangedSince(later, earlier)
	slices.SortFunc(reloaded, func(a, b references.Object) int { return strings.Compare(a.String(), b.String()) })
	for _, source := range reloaded {
		if from.Copies()[source] == "" && to.Copies()[source] == "" {
			fmt.Fprintf(out, "%s: it has changed, and no copy shows how\n", source)
		}
	}
	if maps.Equal(from.Copies(), to.Copies()) {
		return nil
	}
	answer, err := c.Apps.RESTClient().Get().Namespace(to.Namespace).Resource("deploymentconfigs").Name(to.ConfigName).SubResource("diff").
		Param("from", fmt.Sprint(from.Number)).Param("to", fmt.Sprint(to.Number)).Do(ctx).Raw()
	var changes []copyclient.KeyChange
	if err = cmp.Or(err, json.Unmarshal(answer, &changes)); err != nil {
		return fmt.Errorf("comparing the copies of configuration: %w", err)
	}
	for _, change := range changes {
		switch place := change.Source + " " + change.Key; {
		case change.Change == copyclient.Unknown:
			fmt.Fprintf(out, "%s: only one of the revisions has a copy of it\n", change.Source)
		case change.From == change.To:
			fmt.Fprintf(out, "%s: the key %s is %s\n", change.Source, change.Key, change.Change)
		default:
			err = errors.Join(err, WriteDiff(out, from.Name+" "+place, to.Name+" "+place, change.From, change.To))
		}
	}
	return err
}

// WriteDiff writes nothing for equal texts.
func WriteDiff(out io.Writer, fromName, toName, from, to string) error {
	lines := func(text string) (all []string) {
		for line := range strings.Lines(text) {
			if !strings.HasSuffix(line, "\n") {
				line += "\n\\ No newline at the end\n"
			}
			all = append(all, line)
		}
		return all
	}
	return difflib.WriteUnifiedDiff(out, difflib.UnifiedDiff{A: lines(from), FromFile: fromName, B: lines(to), ToFile: toName, Context: 3})
}

// TemplateOf is the template that the revision's pods are made from, less what differs in every revision.
func TemplateOf(r *revision.Revision) (string, error) { return yamlOf(r.UserTemplate()) }

func strategyOf(r *revision.Revision) (string, error) {
	config, err := r.SharedConfig()
	if err != nil {
		return "", err
	}
	return yamlOf(config.Spec.Strategy)
}

// planOf is the plan that the revision follows, with what policies have given it.
func planOf(r *revision.Revision) (string, error) {
	config, err := r.SharedConfig()
	if err != nil {
		return "", err
	}
	if required, set := config.Annotations[extension.PolicyPlanAnnotation]; set {
		text, err := printable.YAML([]byte(required))
		return string(text), err
	}
	if own := strings.TrimSpace(config.Annotations[extension.ReleaseAnnotation]); own != "" {
		return own + "\n", nil
	}
	return "", nil
}

func yamlOf[T corev1.PodTemplateSpec | appsv1.DeploymentStrategy](value T) (string, error) {
	document, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	text, err := printable.YAML(document)
	return string(text), err
}
