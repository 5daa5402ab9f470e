#!/usr/bin/env bash
# Writes a release into dist/: archives of the plugin and the server, the chart, the manifests for kubectl and krew, and their checksums.
# VERSION names it. REPOSITORY is where its image will be, and the chart's default. DOWNLOADS is where these files will be, for krew.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
version=${VERSION:?set VERSION, or run make dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist && mkdir dist

archive() { # name os/arch command=binary...
  local os=${2%/*} arch=${2#*/} suffix=
  local folder=$work/$1_${version}_${os}_$arch
  [ "$os" != windows ] || suffix=.exe
  # The README links to these.
  mkdir -p "$folder/artifacts"
  cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md docs "$folder"
  cp -R artifacts/examples artifacts/helm-plugins "$folder/artifacts"
  for pair in "${@:3}"; do
    GOOS=$os GOARCH=$arch go build -trimpath -o "$folder/${pair#*=}$suffix" \
      -ldflags "-s -w -X $(go list -m)/pkg/version.release=$version" "./cmd/${pair%=*}"
  done
  tar -czf "dist/$(basename "$folder").tar.gz" -C "$folder" .
}
cat >dist/dc.yaml <<KREW
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: dc
spec:
  version: $version
  homepage: https://$(go list -m)
  shortDescription: Roll out and migrate DeploymentConfigs
  description: |
    Starts, follows, approves and undoes rollouts of DeploymentConfigs, and
    converts OpenShift's manifests for any cluster that runs dc-apiserver.
  platforms:
KREW
krew_platform() { # os/arch
  local file=kubectl-dc_${version}_${1/\//_}.tar.gz suffix=
  [[ $1 != windows/* ]] || suffix=.exe
  cat >>dist/dc.yaml <<KREW
    - selector:
        matchLabels: {os: ${1%/*}, arch: ${1#*/}}
      uri: ${DOWNLOADS:-https://$(go list -m)/releases/download/$version}/$file
      sha256: "$(shasum -a 256 "dist/$file" | cut -d ' ' -f 1)"
      bin: kubectl-dc$suffix
      files: [{from: kubectl-dc$suffix, to: .}, {from: LICENSE, to: .}]
KREW
}
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
  archive kubectl-dc "$platform" kubectl-dc=kubectl-dc
  krew_platform "$platform"
  [[ $platform != linux/* ]] || archive dc-apiserver "$platform" apiserver=apiserver deployer=openshift-deploy
done

helm=$(go run ./hack/tool helm)
cp -R artifacts/chart "$work/chart"
sed "s|^  repository: .*|  repository: ${REPOSITORY:-dc-apiserver}|" artifacts/chart/values.yaml >"$work/chart/values.yaml"
"$helm" package "$work/chart" --version "${version#v}" --app-version "$version" --destination dist >/dev/null
hack/update-manifest.sh "dist/dc-apiserver-${version#v}.tgz" dist/install.yaml

(cd dist && shasum -a 256 -- * >"$work/checksums.txt")
mv "$work/checksums.txt" dist
ls dist
