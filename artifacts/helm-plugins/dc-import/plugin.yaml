# Helm 4 takes only a plugin as a post-renderer. This one needs kubectl-dc on the PATH.
apiVersion: v1
type: postrenderer/v1
name: dc-import
version: 0.3.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kubectl-dc
      args: [import, --filename=-]
