package cli

import (
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
)

// pairs is a flag of NAME=VALUE that may be repeated. Unlike pflag's own, it leaves commas and quotes alone.
type pairs map[string]string

func (pairs) Type() string { return "NAME=VALUE" }

func (pairs) String() string { return "" }

func (p pairs) Set(pair string) error {
	name, value, found := strings.Cut(pair, "=")
	if !found || name == "" {
		return errors.New("it must have the form NAME=VALUE")
	}
	p[name] = value
	return nil
}

type importFlags struct {
	migrate.Options
	files                     []string
	paramFile, report, output string
}

func (p *plugin) importManifests() *cobra.Command {
	command := &cobra.Command{
		Use:   "import -f FILE|DIR|-",
		Short: "Turn OpenShift Templates, manifests or an export into manifests for kubectl apply",
		Long:  "Prints manifests that kubectl apply takes, and reports every change and everything it leaves out. It needs no cluster.",
		Example: "  kubectl dc import -f template.yaml -p NAME=shop --param-file=shop.env --run-as=1001 | kubectl apply -f -\n" +
			"  oc get all,cm,secret,pvc,sa,rolebinding -o yaml | kubectl dc import -f - -n shop --paused \\\n" +
			"    --rewrite=image-registry.openshift-image-registry.svc:5000=registry.example.com",
		Args: cobra.NoArgs,
	}
	o := importFlags{Options: migrate.Options{Parameters: pairs{}, Sources: pairs{}, Rewrites: pairs{}, Random: cryptorand.Reader}}
	flags := command.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "A file, a folder, or - for standard input")
	flags.VarP(pairs(o.Parameters), "param", "p", "A Template's parameter")
	flags.StringVar(&o.paramFile, "param-file", "", "A file of NAME=VALUE lines. Generated values are added to it, so the next import gives the same")
	flags.Var(pairs(o.Sources), "map", "`NS/STREAM:TAG=IMAGE` names the source of an image stream's tag")
	flags.Var(pairs(o.Rewrites), "rewrite", "`OLD=NEW` replaces the start of image names")
	flags.BoolVar(&o.FollowImages, "follow-images", false, "Keep image triggers instead of fixing their images")
	flags.Int64Var(&o.RunAs, "run-as", 0, "Add this `UID`, group 0, fsGroup and the restricted profile's fields where a template does not set them")
	flags.BoolVar(&o.Paused, "paused", false, "Import configs paused, so that no rollout or hook starts")
	flags.StringVar(&o.report, "report", "", "Write the report to this `FILE` as JSON instead of to standard error")
	flags.StringVarP(&o.output, "output", "o", "yaml", "yaml, json or name")
	utilruntime.Must(command.MarkFlagRequired("filename"))
	command.RunE = func(*cobra.Command, []string) error {
		o.Namespace = *p.flags.Namespace
		if err := o.validate(flags.Changed("run-as")); err != nil {
			return err
		}
		return p.runImport(o)
	}
	return command
}

func (o importFlags) validate(runAsGiven bool) error {
	var errs []error
	if runAsGiven && (o.RunAs < 1 || o.RunAs > math.MaxInt32) {
		errs = append(errs, fmt.Errorf("--run-as must be from 1 to %d", math.MaxInt32))
	}
	if o.Namespace != "" && len(utilvalidation.IsDNS1123Label(o.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("%q cannot be a namespace", o.Namespace))
	}
	if !slices.Contains([]string{"yaml", "json", "name"}, o.output) {
		errs = append(errs, errors.New("-o must be yaml, json or name"))
	}
	for tag, source := range o.Sources {
		if _, err := reference.ParseNormalizedNamed(source); err != nil || !strings.Contains(tag, ":") {
			errs = append(errs, fmt.Errorf("--map %s=%s must have the form NS/STREAM:TAG=IMAGE", tag, source))
		}
	}
	for old, replacement := range o.Rewrites {
		if _, err := reference.ParseNormalizedNamed(strings.TrimSuffix(replacement, "/") + "/name"); err != nil {
			errs = append(errs, fmt.Errorf("--rewrite %s: %q cannot start an image's name", old, replacement))
		}
	}
	return errors.Join(errs...)
}

func (p *plugin) runImport(o importFlags) (err error) {
	if o.Remembered, err = readParameters(o.paramFile); err != nil {
		return err
	}
	objects, notes, err := p.readManifests(o.files)
	if err != nil {
		return err
	}
	result, err := migrate.Import(objects, o.Options)
	if err != nil {
		return err
	}
	notes = append(notes, result.Notes...)
	// The passwords are safe before any manifest that holds them is printed.
	if len(result.Generated) > 0 && o.paramFile == "" {
		notes = append(notes, migrate.Note{Action: migrate.Warning, Message: "the next import will generate other values; --param-file keeps them"})
	} else if len(result.Generated) > 0 {
		if err := keepParameters(o.paramFile, result.Generated); err != nil {
			return err
		}
	}
	if o.report == "" {
		p.printNotes(notes)
	} else if err := writeReport(o.report, notes); err != nil {
		return err
	}
	return printObjects(p.Out, result.Objects, o.output)
}

func writeReport(path string, notes []migrate.Note) error {
	report, err := json.MarshalIndent(append([]migrate.Note{}, notes...), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(report, '\n'), 0o644)
}

func printObjects(out io.Writer, objects []migrate.Object, output string) error {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, object := range objects {
		list.Items = append(list.Items, *object.Unstructured())
	}
	switch output {
	case "json":
		return (&printers.JSONPrinter{}).PrintObj(list, out)
	case "name":
		return (&printers.NamePrinter{}).PrintObj(list, out)
	}
	printer := yamlPrinter(&printers.JSONPrinter{})
	return list.EachListItem(func(object runtime.Object) error { return printer.PrintObj(object, out) })
}
