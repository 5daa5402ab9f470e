version: "2"
run:
  build-tags: [e2e, browser]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    # Imports point one way. Each rule names a layer, from the top down, and the folders that may import it.
    depguard:
      rules:
        commands:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/apiserver, desc: &upwards 'this import points up: see Packages in docs/architecture.md'}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/cli, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/dashboard, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/userclient, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/deployer, desc: *upwards}
        controllers:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/controller, desc: *upwards}
        registries:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/registry, desc: *upwards}
        stores:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/storage, desc: *upwards}
        manifests:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/migrate, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/template, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/route, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/notify, desc: *upwards}
        status:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/status, desc: *upwards}
        planner:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status,rollout}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/rollout, desc: *upwards}
        validation:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status,rollout,validation}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/validation, desc: *upwards}
        release-plans:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status,rollout,validation,release}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/release, desc: *upwards}
        images:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status,rollout,validation,release,image,trigger,restore}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/image, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/trigger, desc: *upwards}
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/restore, desc: *upwards}
        revisions:
          files: ['**/pkg/**', '!$test', '!**/pkg/{apiserver,cli,dashboard,userclient,deployer,controller,registry,storage,migrate,template,route,notify,status,rollout,validation,release,image,trigger,restore,revision}/**']
          deny:
            - {pkg: github.com/dc-apiserver/dc-apiserver/pkg/revision, desc: *upwards}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # defaulter-gen finds these functions by their names.
      - path: pkg/apis/apps/v1/defaults
        text: underscores
      # A method that implements an interface is documented there.
      - linters: [revive]
        text: exported method .* should have comment
formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
