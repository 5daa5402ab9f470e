// Command openapi-schema prints the OpenAPI definitions of a DeploymentConfig. With them, the generated
// apply configurations can extract a manager's fields and the fake clientset can apply.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"

	"k8s.io/kube-openapi/pkg/builder"
	openapicommon "k8s.io/kube-openapi/pkg/common"
	openapiutil "k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	generatedopenapi "github.com/dc-apiserver/dc-apiserver/pkg/generated/openapi"
)

func main() {
	config := &openapicommon.Config{GetDefinitions: generatedopenapi.GetOpenAPIDefinitions}
	config.GetDefinitionName = func(name string) (string, spec.Extensions) { return name, nil }
	config.Info = &spec.Info{InfoProps: spec.InfoProps{Title: appsv1.GroupName, Version: "v1"}}
	model := appsv1.DeploymentConfig{}.OpenAPIModelName()
	document, err := builder.BuildOpenAPIDefinitionsForResources(config, model)
	if err != nil {
		log.Fatal(err)
	}

	// applyconfiguration-gen looks the type up by its Go path, and the fake clientset by its model name.
	alias := document.Definitions[model]
	alias.AllOf = []spec.Schema{*spec.RefSchema("#/definitions/" + model)}
	document.Definitions[openapiutil.ToRESTFriendlyName(reflect.TypeFor[appsv1.DeploymentConfig]().PkgPath()+".DeploymentConfig")] = alias

	if err := json.NewEncoder(os.Stdout).Encode(document); err != nil {
		log.Fatal(err)
	}
}
