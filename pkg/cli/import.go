package cli

import (
	"cmp"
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
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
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
	files                              []string
	paramFiles                         paramFiles
	report, output, outputDir, gateway string
	httpListener, httpsListener        string
	strict                             bool
}

func (p *plugin) importManifests() *cobra.Command {
	command := &cobra.Command{
		Use:   "import -f FILE|DIR|-",
		Short: "Turn OpenShift Templates, manifests or an export into manifests for kubectl apply",
		Long:  "Prints manifests that kubectl apply takes, and reports every change and everything it leaves out. It needs no cluster.",
		Example: "  kubectl dc import -f openshift/ --output-dir=kubernetes/ -n shop --domain=apps.example.com --gateway=infra/edge --strict\n" +
			"  kubectl dc import -f template.yaml -p NAME=shop --param-file=shop.env --run-as=1001 | kubectl apply -f -\n" +
			"  oc get all,cm,secret,pvc,sa,rolebinding -o yaml | kubectl dc import -f - -n shop --paused \\\n" +
			"    --rewrite=image-registry.openshift-image-registry.svc:5000=registry.example.com",
		Args: cobra.NoArgs,
	}
	o := importFlags{Options: migrate.Options{Parameters: pairs{}, Sources: pairs{}, Rewrites: pairs{}, Random: cryptorand.Reader}}
	flags := command.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "A file, a folder, or - for standard input")
	flags.VarP(pairs(o.Parameters), "param", "p", "A Template's parameter")
	flags.StringArrayVar((*[]string)(&o.paramFiles), "param-file", nil, "A `FILE` of NAME=VALUE lines; of several, the later wins. Generated values are added to the last, so the next import gives the same")
	flags.Var(pairs(o.Sources), "map", "`NS/STREAM:TAG=IMAGE` names the source of an image stream's tag")
	flags.Var(pairs(o.Rewrites), "rewrite", "`OLD=NEW` replaces the start of image names")
	flags.BoolVar(&o.FollowImages, "follow-images", false, "Keep image triggers instead of fixing their images")
	flags.BoolVar(&o.KeepStreams, "keep-streams", false, "Keep ImageStreams and their triggers, for a server with apis.imageStreams")
	flags.BoolVar(&o.KeepRoutes, "keep-routes", false, "Keep Routes, for a server with apis.routes")
	flags.StringVar(&o.Routes.Domain, "domain", "", "Give Routes without a host of their own the host NAME-NAMESPACE.`DOMAIN`")
	flags.StringVar(&o.Routes.IngressClass, "ingress-class", "", "The class of the Ingresses")
	flags.StringVar(&o.gateway, "gateway", "", "Write HTTPRoutes for the Gateway `NAMESPACE/NAME` instead of Ingresses")
	flags.StringVar(&o.httpListener, "http-listener", "http", "The Gateway's listener that redirects to HTTPS")
	flags.StringVar(&o.httpsListener, "https-listener", "https", "The Gateway's listener for the Routes that serve only HTTPS")
	flags.StringVar(&o.outputDir, "output-dir", "", "Write each file's objects to the same path in this `FOLDER`, and carry on past a bad file")
	flags.BoolVar(&o.strict, "strict", false, "Exit with 1 while anything is left to supply")
	flags.Int64Var(&o.RunAs, "run-as", 0, "Add this `UID`, group 0, fsGroup and the restricted profile's fields where a template does not set them")
	flags.BoolVar(&o.Paused, "paused", false, "Import configs paused, so that no rollout or hook starts")
	flags.StringVar(&o.report, "report", "", "Write the report to this `FILE` as JSON instead of to standard error")
	flags.StringVarP(&o.output, "output", "o", "yaml", "yaml, json or name")
	utilruntime.Must(command.MarkFlagRequired("filename"))
	command.MarkFlagsMutuallyExclusive("output", "output-dir")
	command.MarkFlagsMutuallyExclusive("keep-routes", "gateway")
	command.MarkFlagsMutuallyExclusive("keep-routes", "domain")
	command.RunE = func(*cobra.Command, []string) error {
		o.Namespace, o.Routes.Domain, o.Routes.Gateway.Listeners = *p.flags.Namespace, strings.Trim(o.Routes.Domain, "."), route.UsualListeners(o.httpListener, o.httpsListener)
		var err error
		if o.Routes.Gateway.NamespacedName, err = route.ParseGateway(o.gateway); err != nil {
			return fmt.Errorf("--gateway %w", err)
		}
		if err := o.validate(flags.Changed("run-as")); err != nil {
			return err
		}
		o.paramFiles = slices.DeleteFunc(o.paramFiles, func(path string) bool { return path == "" })
		o.Application = o.paramFiles.folderOf
		if o.Remembered, err = o.paramFiles.read(); err != nil {
			return err
		}
		if o.outputDir != "" {
			return p.importTree(o)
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
	for flag, name := range map[string]string{"domain": o.Routes.Domain, "ingress-class": o.Routes.IngressClass, "http-listener": o.httpListener, "https-listener": o.httpsListener} {
		if name != "" && len(utilvalidation.IsDNS1123Subdomain(name)) > 0 {
			errs = append(errs, fmt.Errorf("--%s must be a DNS name in lower case, and %q is none", flag, name))
		}
	}
	if o.outputDir != "" && slices.Contains(o.files, "-") {
		errs = append(errs, errors.New("--output-dir mirrors files and folders, and standard input is neither"))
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

func (p *plugin) runImport(o importFlags) error {
	objects, notes, err := p.readManifests(o.files)
	if err != nil {
		return err
	}
	result, err := migrate.Import(objects, o.Options)
	if err != nil {
		return err
	}
	notes = append(notes, result.Notes...)
	if err := p.keepAndReport(o, result.Generated, notes); err != nil {
		return err
	}
	return cmp.Or(printObjects(p.Out, result.Objects, o.output), o.checkStrict(notes))
}

// keepAndReport saves the generated values and writes the report. Call it first, so that no manifest has a password that was not saved.
func (p *plugin) keepAndReport(o importFlags, generated map[string]string, notes []migrate.Note) error {
	if len(generated) > 0 && len(o.paramFiles) == 0 {
		notes = append(notes, migrate.Note{Action: migrate.Warning, Message: "the next import will generate other values; --param-file keeps them"})
	} else if len(generated) > 0 {
		if err := keepParameters(o.paramFiles[len(o.paramFiles)-1], generated); err != nil {
			return err
		}
	}
	if o.report != "" {
		return writeReport(o.report, notes)
	}
	p.printNotes(notes)
	return nil
}

func (o importFlags) checkStrict(notes []migrate.Note) error {
	if o.strict && slices.ContainsFunc(notes, func(note migrate.Note) bool { return note.Action == migrate.Supply }) {
		return errors.New("--strict is set, and the report lists what is left to supply")
	}
	return nil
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
