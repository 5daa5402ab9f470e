package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	kubeappsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

// dryRun is kubectl's flag. Both of its modes ask the server, since only the server knows the answer.
type dryRun bool

func (d *dryRun) addFlag(flags *pflag.FlagSet) {
	flags.VarPF(d, "dry-run", "", "Only show what would happen: none, server or client").NoOptDefVal = "server"
}

func (*dryRun) Type() string { return "string" }

func (d *dryRun) String() string {
	if *d {
		return "server"
	}
	return "none"
}

func (d *dryRun) Set(value string) error {
	if !slices.Contains([]string{"none", "server", "client"}, value) {
		return errors.New("must be none, server or client")
	}
	*d = value != "none"
	return nil
}

func (d *dryRun) option() []string {
	if *d {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (d *dryRun) suffix() string {
	if *d {
		return " (dry run)"
	}
	return ""
}

// format is kubectl's -o.
type format struct {
	flags *genericclioptions.PrintFlags
	// printer is nil without the flag.
	printer printers.ResourcePrinter
}

// addFormat has the flag checked before the command does anything.
func addFormat(command *cobra.Command) *format {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme), kubeappsv1.AddToScheme(scheme)))
	f := &format{flags: genericclioptions.NewPrintFlags("").WithTypeSetter(scheme)}
	f.flags.AddFlags(command)
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		switch strings.ToLower(*f.flags.OutputFormat) {
		case "":
		case "yaml":
			f.printer, err = f.flags.WithDefaultOutput("json").ToPrinter()
			f.printer = yamlPrinter(f.printer)
		default:
			f.printer, err = f.flags.ToPrinter()
		}
		return err
	}
	return f
}

// printList prints objects as one List, as kubectl get does. Each must have its kind set.
func printList[T any](printer printers.ResourcePrinter, out io.Writer, items []T) error {
	encoded, err := json.Marshal(struct {
		metav1.TypeMeta
		Items []T `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, append([]T{}, items...)})
	list := &unstructured.UnstructuredList{}
	if err = cmp.Or(err, list.UnmarshalJSON(encoded)); err != nil {
		return err
	}
	return printer.PrintObj(list, out)
}

// revisionItem is a revision as -o prints it: its ReplicationController, to which history adds a field.
type revisionItem struct {
	metav1.TypeMeta
	*corev1.ReplicationController
	History *status.Biography `json:"history,omitempty"`
}

func itemOf(r *revision.Revision, history *status.Biography) revisionItem {
	return revisionItem{metav1.TypeMeta{APIVersion: "v1", Kind: "ReplicationController"}, r.ReplicationController, history}
}

// changeFlags has the flags of a command that changes a config.
type changeFlags struct {
	dryRun
	*format
}

func addChange(command *cobra.Command) *changeFlags {
	c := &changeFlags{format: addFormat(command)}
	c.addFlag(command.Flags())
	return c
}

// report prints the config under -o, and else what has happened to it.
func (p *plugin) report(c *changeFlags, config *appsv1.DeploymentConfig, outcome string) error {
	if c.printer != nil {
		return c.printer.PrintObj(config, p.Out)
	}
	_, err := fmt.Fprintf(p.Out, "%s: %s%s\n", p.label(config), outcome, c.suffix())
	return err
}

// columns prints aligned rows.
type columns struct{ *tabwriter.Writer }

func newColumns(out io.Writer) columns { return columns{tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)} }

func (c columns) row(cells ...string) { writeRow(c, cells) }

func writeRow(table io.Writer, cells []string) {
	for i, cell := range cells {
		cells[i] = plain(cell)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

func age(since metav1.Time) string { return duration.HumanDuration(time.Since(since.Time)) }
