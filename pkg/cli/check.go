package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
)

// severity is the level of a finding. A config's result is that of its worst finding.
type severity string

const (
	passed  severity = "ok"
	doubt   severity = "warning"
	problem severity = "problem"
)

type finding struct {
	Check    string   `json:"check"`
	Severity severity `json:"severity"`
	Message  string   `json:"message"`
}

type verdict struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Verdict   severity  `json:"verdict"`
	Findings  []finding `json:"findings"`
}

// inspection is the check of one config.
type inspection struct {
	*plugin
	verdict
	config *appsv1.DeploymentConfig
	// beside holds the other objects of the files, which will be applied with it.
	beside []migrate.Object
}

func (i *inspection) found(check string, level severity, format string, args ...any) {
	i.Findings = append(i.Findings, finding{check, level, fmt.Sprintf(format, args...)})
	if i.Verdict != problem {
		i.Verdict = level
	}
}

func (p *plugin) check() *cobra.Command {
	command := &cobra.Command{
		Use:   "check (-f FILE | NAME... | --all)",
		Short: "Say for each config whether it can roll out, before it does",
		Long: "Checks a server-side dry run, the images, the Secrets, ConfigMaps, service account and claims that the template\n" +
			"refers to, the release plan's Service, route and queries, and the namespace's Pod Security level.\n" +
			"It changes nothing, and exits with 1 if a config has a problem.",
		Example:           "  kubectl dc import -f template.yaml | kubectl dc check -f -\n  kubectl dc check --all -o json",
		ValidArgsFunction: p.completeNames,
	}
	var (
		chosen   selection
		registry registryAccess
	)
	flags := command.Flags()
	chosen.addFlags(flags)
	registry.addFlags(flags)
	files := flags.StringArrayP("filename", "f", nil, "A file, a folder, or - for standard input")
	output := flags.StringP("output", "o", "", "json or yaml")
	command.RunE = p.online(func(ctx context.Context, args []string) (err error) {
		if !slices.Contains([]string{"", "json", "yaml"}, *output) {
			return errors.New("-o must be json or yaml")
		}
		if registry.client, err = image.NewClient(registry.Options); err != nil {
			return err
		}
		verdicts := []verdict{}
		inspect := func(config *appsv1.DeploymentConfig, manifest *unstructured.Unstructured, beside []migrate.Object) {
			i := &inspection{plugin: p, config: config, beside: beside, verdict: verdict{config.Namespace, config.Name, passed, []finding{}}}
			if manifest == nil || i.dryRun(ctx, manifest) {
				i.references(ctx)
				i.traffic(ctx)
				i.queries(ctx)
				i.podSecurity(ctx)
				i.images(ctx, registry, manifest == nil)
			}
			verdicts = append(verdicts, i.verdict)
		}
		switch {
		case len(*files) == 0:
			err = p.visit(ctx, chosen, args, func(_ context.Context, config *appsv1.DeploymentConfig) error { inspect(config, nil, nil); return nil })
		case len(args) > 0 || chosen.broad():
			return errors.New("give either -f, or names, -l, --all or -A")
		default:
			err = p.visitFiles(*files, inspect)
		}
		return errors.Join(err, p.printVerdicts(verdicts, *output))
	})
	return command
}

func (p *plugin) visitFiles(files []string, inspect func(*appsv1.DeploymentConfig, *unstructured.Unstructured, []migrate.Object)) error {
	objects, notes, err := p.readManifests(files)
	if err != nil {
		return err
	}
	p.printNotes(notes)
	err = errors.New("the input has no DeploymentConfig; a Template has to go through 'kubectl dc import' first")
	for _, object := range objects {
		if manifest := object.Unstructured(); manifest.GetKind() == appsv1.ConfigKind.Kind {
			err = nil
			inspect(&appsv1.DeploymentConfig{ObjectMeta: metav1.ObjectMeta{Name: manifest.GetName(), Namespace: cmp.Or(manifest.GetNamespace(), p.namespace)}}, manifest, objects)
		}
	}
	return err
}

// dryRun sends the manifest to the server as a dry run, and keeps the defaulted config from the response.
func (i *inspection) dryRun(ctx context.Context, manifest *unstructured.Unstructured) bool {
	if manifest.GroupVersionKind() != appsv1.ConfigKind {
		i.found("dry run", problem, "its apiVersion is %s; 'kubectl dc import' updates it", manifest.GetAPIVersion())
		return false
	}
	send := func(request *restclient.Request) restclient.Result {
		body, err := manifest.MarshalJSON()
		utilruntime.Must(err) // It was read from JSON.
		return request.Namespace(i.Namespace).Resource("deploymentconfigs").Param("dryRun", metav1.DryRunAll).
			Param("fieldValidation", metav1.FieldValidationStrict).WarningHandler(restclient.NoWarnings{}).Body(body).Do(ctx)
	}
	result := send(i.apps.AppsV1().RESTClient().Post())
	if _, err := i.configs(i.Namespace).Get(ctx, i.Name, metav1.GetOptions{}); err == nil {
		result = send(i.apps.AppsV1().RESTClient().Put().Name(i.Name))
	}
	for _, warning := range result.Warnings() {
		i.found("dry run", doubt, "%s", warning.Text)
	}
	if err := result.Into(i.config); err != nil {
		i.found("dry run", problem, "%v", err)
		return false
	}
	return true
}

func (p *plugin) printVerdicts(verdicts []verdict, output string) error {
	var (
		text []byte
		err  error
	)
	switch output {
	case "json":
		text, err = json.MarshalIndent(verdicts, "", "  ")
		text = append(text, '\n')
	case "yaml":
		if text, err = json.Marshal(verdicts); err == nil {
			text, err = printable.YAML(text)
		}
	default:
		for _, v := range verdicts {
			text = fmt.Appendf(text, "%s: %s\n", plain(p.label(&metav1.ObjectMeta{Namespace: v.Namespace, Name: v.Name})), v.Verdict)
			for _, f := range v.Findings {
				text = fmt.Appendf(text, "  %s: %s: %s\n", f.Severity, f.Check, plain(f.Message))
			}
		}
	}
	if err == nil {
		_, err = p.Out.Write(text)
	}
	if failed := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.Verdict != problem }); len(failed) > 0 {
		return errors.Join(err, fmt.Errorf("%d of %s cannot roll out", len(failed), counted(len(verdicts), "config", "configs")))
	}
	return err
}
