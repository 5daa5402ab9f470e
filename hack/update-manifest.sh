#!/usr/bin/env bash
# Renders artifacts/install.yaml from the chart with its default values.
set -euo pipefail
cd "$(dirname "$0")/.."

helm=$(CGO_ENABLED=0 go run ./hack/tool helm)
{
  echo "# Rendered from artifacts/chart by hack/update-manifest.sh. Do not edit."
  printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: dc-system\n'
  # Helm versions differ in the blank lines that they leave.
  "$helm" template dc-apiserver artifacts/chart --namespace dc-system | sed '/^$/d'
} >artifacts/install.yaml
