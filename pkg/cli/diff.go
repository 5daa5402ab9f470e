package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

func (p *plugin) diff() *cobra.Command {
	return &cobra.Command{
		Use:   "diff NAME [FROM [TO]]",
		Short: "Show what differs between two revisions",
		Long: "Compares the template, the strategy, the release plan and the copies of configuration.\n" +
			"FROM is by default the serving revision, and TO the latest. Of Secrets it shows which keys differ, and never a value.",
		Example: "  kubectl dc diff web\n  kubectl dc diff web 3\n  kubectl dc diff web 3 5",
		Args:    cobra.RangeArgs(1, 3), ValidArgsFunction: p.completeNames,
		RunE: p.online(func(ctx context.Context, args []string) error {
			config, err := p.get(ctx, args[0])
			if err != nil {
				return err
			}
			revisions, err := p.revisions(ctx, config)
			if err != nil {
				return err
			}
			from, to, err := chooseRevisions(config, revisions, args[1:])
			if err != nil {
				return err
			}
			return p.printDiff(ctx, from, to)
		}),
	}
}

// chooseRevisions returns nil for from if no revision serves, as before a first rollout.
func chooseRevisions(config *appsv1.DeploymentConfig, revisions revision.List, numbers []string) (from, to *revision.Revision, _ error) {
	chosen := []*revision.Revision{revisions.Serving(), revisions.Newest()}
	for i, text := range numbers {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, nil, fmt.Errorf("%q is not the number of a revision", text)
		}
		if chosen[i] = revisions.Get(number); chosen[i] == nil {
			return nil, nil, fmt.Errorf("%s has no revision %d; 'kubectl dc history %[1]s' lists those that are kept", config.Name, number)
		}
	}
	if chosen[1] == nil {
		return nil, nil, fmt.Errorf("%s has no revision yet", config.Name)
	}
	return chosen[0], chosen[1], nil
}

// comparedParts are the parts of a revision that are compared as text.
var comparedParts = []struct {
	name string
	text func(*revision.Revision) (string, error)
}{{"template", templateOf}, {"strategy", strategyOf}, {"release plan", planOf}}

func (p *plugin) printDiff(ctx context.Context, from, to *revision.Revision) error {
	var report bytes.Buffer
	for _, part := range comparedParts {
		after, err := part.text(to)
		before, name := "", "nothing"
		if from != nil && err == nil {
			name = from.Name + " " + part.name
			before, err = part.text(from)
		}
		if err = cmp.Or(err, writeDiff(&report, name, to.Name+" "+part.name, before, after)); err != nil {
			return err
		}
	}
	if from == nil {
		_, err := report.WriteTo(p.Out)
		return err
	}
	configurationErr := p.diffConfiguration(ctx, &report, from, to)
	if report.Len() == 0 && configurationErr == nil {
		fmt.Fprintf(p.ErrOut, "Revisions %d and %d do not differ.\n", from.Number, to.Number)
	}
	_, err := report.WriteTo(p.Out)
	return cmp.Or(configurationErr, err)
}

// diffConfiguration has the server compare the copies, so that the user needs no right to ConfigMaps or Secrets.
func (p *plugin) diffConfiguration(ctx context.Context, out io.Writer, from, to *revision.Revision) error {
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
	answer, err := p.apps.AppsV1().RESTClient().Get().Namespace(to.Namespace).Resource("deploymentconfigs").Name(to.ConfigName).SubResource("diff").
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
			err = errors.Join(err, writeDiff(out, from.Name+" "+place, to.Name+" "+place, change.From, change.To))
		}
	}
	return err
}

// writeDiff writes nothing for equal texts.
func writeDiff(out io.Writer, fromName, toName, from, to string) error {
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

// templateOf is the template that the revision's pods are made from, less what differs in every revision.
func templateOf(r *revision.Revision) (string, error) { return yamlOf(r.UserTemplate()) }

func strategyOf(r *revision.Revision) (string, error) {
	config, err := r.SharedConfig()
	if err != nil {
		return "", err
	}
	return yamlOf(config.Spec.Strategy)
}

func planOf(r *revision.Revision) (string, error) {
	config, err := r.SharedConfig()
	if err != nil || config.Annotations[extension.ReleaseAnnotation] == "" {
		return "", err
	}
	return strings.TrimSpace(config.Annotations[extension.ReleaseAnnotation]) + "\n", nil
}

func yamlOf[T corev1.PodTemplateSpec | appsv1.DeploymentStrategy](value T) (string, error) {
	document, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	text, err := escapedYAML(document)
	return string(text), err
}
