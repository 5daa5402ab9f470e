#!/usr/bin/env bash
# Renders the install manifest from the chart with its default values: update-manifest.sh [CHART [FILE]]
set -euo pipefail
cd "$(dirname "$0")/.."

helm=$(CGO_ENABLED=0 go run ./hack/tool helm)
{
  echo "# Rendered from artifacts/chart by hack/update-manifest.sh. Do not edit."
  printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: dc-system\n'
  # Helm versions differ in the blank lines that they leave.
  "$helm" template dc-apiserver "${1:-artifacts/chart}" --namespace dc-system | sed '/^$/d'
} >"${2:-artifacts/install.yaml}"
