package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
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
		describe := biographies(config, revisions)
		switch chosen := revisions.Get(*number); {
		case err != nil:
			return err
		case *number == 0 && output.printer != nil:
			var items []revisionItem
			for _, r := range revisions {
				items = append(items, itemOf(r, new(describe(r))))
			}
			return printList(output.printer, p.Out, items)
		case *number == 0:
			return printHistory(p.Out, revisions, describe)
		case chosen == nil:
			return fmt.Errorf("%s has no revision %d; 'kubectl dc history %[1]s' lists those that are kept", config.Name, *number)
		case output.printer != nil:
			encoded, err := json.Marshal(itemOf(chosen, new(describe(chosen))))
			item := &unstructured.Unstructured{}
			if err = cmp.Or(err, item.UnmarshalJSON(encoded)); err != nil {
				return err
			}
			return output.printer.PrintObj(item, p.Out)
		default:
			return printRevision(p.Out, revisions, chosen, describe)
		}
	})
}

func printHistory(out io.Writer, revisions revision.List, describe func(*revision.Revision) status.Biography) error {
	table := newColumns(out)
	table.row("REVISION", "PHASE", "SERVING", "AGE", "DURATION", "IMAGES", "BY", "CAUSE")
	for _, r := range revisions {
		b, mark := describe(r), ""
		if b.Serving {
			mark = "*"
		}
		table.row(fmt.Sprint(r.Number), string(r.Phase()), mark, age(r.CreationTimestamp), status.TimeTaken(r), status.Images(r.Spec.Template), b.Author(), b.Story())
	}
	return table.Flush()
}

func printRevision(out io.Writer, revisions revision.List, chosen *revision.Revision, describe func(*revision.Revision) status.Biography) error {
	template, err := userclient.TemplateOf(chosen)
	if err = errors.Join(err, printHistory(out, revision.List{chosen}, describe)); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nTemplate:\n%s", template)
	before := revisions.NewestWhere(func(r *revision.Revision) bool { return r.Number < chosen.Number })
	if before == nil {
		return nil
	}
	earlier, err := userclient.TemplateOf(before)
	if err != nil {
		return err
	}
	if earlier == template {
		_, err = fmt.Fprintf(out, "\nIt is the same as that of revision %d.\n", before.Number)
		return err
	}
	fmt.Fprintf(out, "\nChanges since revision %d:\n", before.Number)
	return userclient.WriteDiff(out, before.Name, chosen.Name, earlier, template)
}

// biographies returns a function that describes each of the config's revisions.
func biographies(config *appsv1.DeploymentConfig, revisions revision.List) func(*revision.Revision) status.Biography {
	h := history.Of(config, revisions)
	return func(r *revision.Revision) status.Biography { return status.BiographyOf(h, revisions, r) }
}
