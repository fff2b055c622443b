version: "2"

run:
  build-tags: [live]
  timeout: 15m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard, errorlint, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The MCP SDK marks roots, sampling and logging as deprecated, and servers still use them.
      - linters: [staticcheck]
        text: SEP-2577
  settings:
    # A package imports only from its own row of docs/architecture.md and from earlier rows. Each rule denies
    # the whole module and allows those rows, and the rule "unlisted" covers a package that has no row.
    depguard:
      rules:
        1-utilities:
          files: ["${base-path}/{internal/sys,internal/suggest,internal/scheduler}/**", "!$test"]
          list-mode: lax
          deny: &module [{pkg: github.com/pirig/pirig/, desc: it is in a later row of docs/architecture.md or in none}]
          allow: [
            &sys github.com/pirig/pirig/internal/sys,
            &suggest github.com/pirig/pirig/internal/suggest,
            &scheduler github.com/pirig/pirig/internal/scheduler,
          ]
        2-formats:
          files: ["${base-path}/{wire,transcript,scenario,internal/yamljson,internal/entryline}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler,
            &wire github.com/pirig/pirig/wire,
            &transcript github.com/pirig/pirig/transcript,
            &scenario github.com/pirig/pirig/scenario,
            &yamljson github.com/pirig/pirig/internal/yamljson,
            &entryline github.com/pirig/pirig/internal/entryline,
          ]
        3-pi:
          files: ["${base-path}/{internal/pi,internal/bridgewire}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline,
            &pi github.com/pirig/pirig/internal/pi,
            &bridgewire github.com/pirig/pirig/internal/bridgewire,
          ]
        4-transcripts:
          files: ["${base-path}/{internal/scrub,internal/normalize,internal/validate,internal/shim,internal/transcriptdir}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire,
            &scrub github.com/pirig/pirig/internal/scrub,
            &normalize github.com/pirig/pirig/internal/normalize,
            &validate github.com/pirig/pirig/internal/validate,
            &shim github.com/pirig/pirig/internal/shim,
            &transcriptdir github.com/pirig/pirig/internal/transcriptdir,
          ]
        5-models:
          files: ["${base-path}/{mapper,replay/fault,internal/provider,internal/fixture,internal/process}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire, *scrub, *normalize, *validate, *shim, *transcriptdir,
            &mapper github.com/pirig/pirig/mapper,
            &fault github.com/pirig/pirig/replay/fault,
            &provider github.com/pirig/pirig/internal/provider,
            &fixture github.com/pirig/pirig/internal/fixture,
            &process github.com/pirig/pirig/internal/process,
          ]
        6-injection:
          files: ["${base-path}/{internal/inject,internal/control,internal/upstream}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire, *scrub, *normalize, *validate, *shim, *transcriptdir, *mapper, *fault, *provider, *fixture, *process,
            &inject github.com/pirig/pirig/internal/inject,
            &control github.com/pirig/pirig/internal/control,
            &upstream github.com/pirig/pirig/internal/upstream,
          ]
        7-programs:
          files: ["${base-path}/{replay,fakepi,recorder,client}/**", "!${base-path}/replay/fault/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire, *scrub, *normalize, *validate, *shim, *transcriptdir, *mapper, *provider, *fixture, *process, *inject, *control, *upstream,
            &replay github.com/pirig/pirig/replay,
            &recorder github.com/pirig/pirig/recorder,
            &client github.com/pirig/pirig/client,
          ]
        8-backends:
          files: ["${base-path}/{internal/realpi,internal/backend,internal/sandbox,golden}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire, *scrub, *normalize, *validate, *shim, *transcriptdir, *mapper, *provider, *fixture, *process, *inject, *control, *upstream, *replay, *recorder, *client,
            &realpi github.com/pirig/pirig/internal/realpi,
            &backend github.com/pirig/pirig/internal/backend,
            &sandbox github.com/pirig/pirig/internal/sandbox,
            &golden github.com/pirig/pirig/golden,
          ]
        9-commands:
          files: ["${base-path}/{pitest,npm,cmd,tools,examples}/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *sys, *suggest, *scheduler, *wire, *transcript, *scenario, *yamljson, *entryline, *pi, *bridgewire, *scrub, *normalize, *validate, *shim, *transcriptdir, *mapper, *provider, *fixture, *process, *inject, *control, *upstream, *replay, *recorder, *client, *realpi, *backend, *sandbox, *golden,
            &pitest github.com/pirig/pirig/pitest,
            &cmd github.com/pirig/pirig/cmd,
            &tools github.com/pirig/pirig/tools,
            &examples github.com/pirig/pirig/examples,
          ]
        unlisted:
          files:
            - "!${base-path}/{wire,transcript,scenario,internal/yamljson,mapper,replay,fakepi,recorder,client,golden,pitest,npm,cmd,tools,examples,scripts,bench}/**"
            - "!${base-path}/internal/{sys,suggest,scheduler,pi,bridgewire,scrub,normalize,validate,shim,transcriptdir,provider,fixture,process,inject,control,upstream,realpi,backend,sandbox,testutil}/**"
            - "!$test"
          deny: [{pkg: github.com/pirig/pirig/, desc: add the importing package to a row in .golangci.yml and docs/architecture.md}]
        # Only these packages may import what would slow the start of fakepi, which links none of them.
        start-up:
          files:
            - "!${base-path}/{cmd,tools,examples,golden,pitest,npm,client/mcpbridge}/**"
            - "!${base-path}/internal/{realpi,backend,sandbox,control/controller,testutil,sys/localsocket/listener,scrub/rules/generate}/**"
            - "!$test"
          deny:
            - {pkg: github.com/zricethezav/gitleaks, desc: fakepi must start quickly}
            - {pkg: github.com/modelcontextprotocol, desc: fakepi must start quickly}
            - {pkg: net$, desc: fakepi must start quickly and link statically}
            - {pkg: net/http, desc: it imports net}
            - {pkg: github.com/pirig/pirig/internal/sys/localsocket/listener, desc: it imports net}
            - {pkg: github.com/pirig/pirig/internal/control/controller, desc: it imports net}
        fake:
          files: ["${base-path}/{replay,fakepi}/**", "!$test"]
          deny:
            - {pkg: github.com/pirig/pirig/client, desc: the fake and the client must be independent}
            - {pkg: github.com/pirig/pirig/recorder, desc: the fake does not record pi}
        client:
          files: ["${base-path}/client/**", "!$test"]
          deny: [{pkg: github.com/pirig/pirig/replay, desc: the fake and the client must be independent}]
        record-sources:
          files: ["${base-path}/replay/internal/{agent,playback}/**", "!$test"]
          deny:
            - {pkg: github.com/pirig/pirig/replay/internal/agent, desc: playback has none of pi's logic}
            - {pkg: github.com/pirig/pirig/replay/internal/playback, desc: the agent knows no recording}

formatters:
  enable: [gofmt]
