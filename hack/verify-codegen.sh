#!/usr/bin/env bash
# Fails if the generated code or the install manifest differs from what the sources give. Works on a copy.
set -euo pipefail
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

cp -R go.mod go.sum artifacts hack pkg test "$copy"
"$copy/hack/update-codegen.sh"
"$copy/hack/update-manifest.sh"
for folder in pkg artifacts; do
  diff -ru "$folder" "$copy/$folder" || { echo "$folder is out of date: run 'make generate'" >&2; exit 1; }
done
