package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

func (p *plugin) history() *cobra.Command {
	command := &cobra.Command{
		Use:     "history",
		Short:   "List the revisions, or show what one of them changed",
		Example: "  kubectl dc history web\n  kubectl dc history web --revision=3",
	}
	output, number := addFormat(command), command.Flags().Int64("revision", 0, "Show this revision's template and its difference from the one before")
	return p.forOne(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		revisions, err := p.revisions(ctx, config)
		switch chosen := revisions.Get(*number); {
		case err != nil:
			return err
		case *number == 0 && output.printer != nil:
			return output.printRevisions(revisions, p.Out)
		case *number == 0:
			return printHistory(p.Out, revisions, revisions.Serving())
		case chosen == nil:
			return fmt.Errorf("%s has no revision %d; 'kubectl dc history %[1]s' lists those that are kept", config.Name, *number)
		case output.printer != nil:
			return output.printer.PrintObj(chosen.ReplicationController, p.Out)
		default:
			return printRevision(p.Out, revisions, chosen)
		}
	})
}

func printHistory(out io.Writer, revisions revision.List, serving *revision.Revision) error {
	table := newColumns(out)
	table.row("REVISION", "PHASE", "SERVING", "AGE", "DURATION", "IMAGES", "BY", "CAUSE")
	for _, r := range revisions {
		mark := ""
		if r == serving {
			mark = "*"
		}
		table.row(fmt.Sprint(r.Number), string(r.Phase()), mark, age(r.CreationTimestamp), timeTaken(r), imagesOf(r.Spec.Template), authorOf(r), causeOf(r))
	}
	return table.Flush()
}

func causeOf(r *revision.Revision) string {
	cause := cmp.Or(r.Annotations[revision.ChangeCauseAnnotation], r.Cause(), r.Reason())
	parts := []string{cause}
	switch undo := changeOf(r); {
	case undo.Now:
		parts = append(parts, fmt.Sprintf("undo --now to revision %d", undo.BackTo))
	case undo.BackTo > 0:
		parts = append(parts, fmt.Sprintf("undo to revision %d", undo.BackTo))
	}
	for _, approval := range steps.Of(r).Approvals {
		parts = append(parts, steps.DescribeApproval(approval))
	}
	if r.Phase() == revision.Failed && r.Reason() != cause {
		parts = append(parts, r.Reason())
	}
	for i, part := range parts {
		parts[i] = revision.OneLine(part)
	}
	return strings.Join(parts, "; ")
}

func changeOf(r *revision.Revision) change.Change {
	config, err := r.Config()
	if err != nil {
		return change.Change{}
	}
	return change.Of(config)
}

// authorOf is a dash for a rollout that a trigger started by itself.
func authorOf(r *revision.Revision) string { return cmp.Or(changeOf(r).By, "-") }

func timeTaken(r *revision.Revision) string {
	state, _ := r.State()
	if state.StartedAt.IsZero() || r.Phase() == revision.New {
		return "-"
	}
	return duration.HumanDuration(cmp.Or(state.EndedAt, time.Now()).Sub(state.StartedAt))
}

func printRevision(out io.Writer, revisions revision.List, chosen *revision.Revision) error {
	template, err := templateOf(chosen)
	if err = errors.Join(err, printHistory(out, revision.List{chosen}, revisions.Serving())); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nTemplate:\n%s", template)
	before := revisions.NewestWhere(func(r *revision.Revision) bool { return r.Number < chosen.Number })
	if before == nil {
		return nil
	}
	earlier, err := templateOf(before)
	if err != nil {
		return err
	}
	if earlier == template {
		_, err = fmt.Fprintf(out, "\nIt is the same as that of revision %d.\n", before.Number)
		return err
	}
	fmt.Fprintf(out, "\nChanges since revision %d:\n", before.Number)
	return difflib.WriteUnifiedDiff(out, difflib.UnifiedDiff{
		A: slices.Collect(strings.Lines(earlier)), FromFile: before.Name, B: slices.Collect(strings.Lines(template)), ToFile: chosen.Name, Context: 3,
	})
}

// templateOf is the template as the user wrote it, without the labels that differ in every revision.
func templateOf(r *revision.Revision) (string, error) {
	config, err := r.Config()
	if err != nil {
		return "", err
	}
	document, err := json.Marshal(config.Spec.Template)
	if err != nil {
		return "", err
	}
	text, err := escapedYAML(document)
	return string(text), err
}
