#!/usr/bin/env bash
# Runs a command against a one-node cluster with real containers and the chart installed, then removes it all.
#
#   sudo hack/with-cluster.sh make e2e
#   sudo hack/with-cluster.sh bash
#
# It needs Linux, root, and Debian's containerd, containernetworking-plugins, busybox-static, iptables and iproute2.
# The cluster gets network, mount and PID namespaces of its own, has no route out, and changes no kernel setting.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

if [ "${1:-}" != --inside ]; then
  [ $# -gt 0 ] && [ "$(id -u)" = 0 ] || { sed -n '2,8s/^# \{0,1\}//p' "$0" >&2; exit 2; }
  # The cluster's namespace has no network, so download everything first.
  go mod download
  go build -buildvcs=false -o bin/ ./hack/cluster ./hack/tool
  for tool in kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl oc helm crun traefik prometheus; do
    bin/tool "$tool" >/dev/null
  done
  exec unshare --net --mount --pid --fork --kill-child --mount-proc hack/with-cluster.sh --inside "$@"
fi
shift

mount --make-rshared /
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/log
# crun refuses a machine that has both kinds of cgroups.
! mountpoint -q /sys/fs/cgroup/unified || umount /sys/fs/cgroup/unified

# The kubelet overwrites kernel settings that differ from what it wants. Show it files that already have those values.
pretend() {
  [ -e "/proc/sys/$1" ] || return 0
  echo "$2" >"/run/${1//\//.}"
  mount --bind "/run/${1//\//.}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000

ip link set lo up
ip link add pods0 address 02:00:0a:59:00:01 type bridge
ip address add 10.89.0.1/16 dev pods0
ip link set pods0 up
ip route add 10.96.0.0/16 dev pods0

# This shell stays as PID 1 to reap orphans. When it ends, so does every container.
bin/cluster real "$@"
