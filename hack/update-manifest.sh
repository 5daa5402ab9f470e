#!/usr/bin/env bash
# Renders the install manifest from the chart with its default values: update-manifest.sh [CHART [FILE]]
set -euo pipefail
cd "$(dirname "$0")/.."

helm=$(CGO_ENABLED=0 go run ./hack/tool helm)
# Helm versions differ in the blank lines that they leave.
render() { "$helm" template dc-apiserver "$chart" --namespace dc-system "$@" | sed '/^$/d'; }
chart=${1:-artifacts/chart}
{
  echo "# Rendered from artifacts/chart by hack/update-manifest.sh. Do not edit."
  echo "# The APIService is first so that deleting this file removes it first: without its server, it blocks the deletion of namespaces."
  render --show-only templates/apiservice.yaml
  printf -- '---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: dc-system\n'
  render | awk '/^---$/ { next } /^# Source: / { wanted = !/apiservice\.yaml$/; if (wanted) print "---" } wanted'
} >"${2:-artifacts/install.yaml}"
