version: "2"

run:
  build-tags: [engines]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # Imports point down the layers: cmd, web, views, worker, service, queue, scanner, store, redact, model.
      # Each rule denies the whole project and allows the folders below, so a new package needs no entry.
      rules:
        web:
          files: ["**/web/**", "!$test"]
          list-mode: lax
          allow: [vaglio/web, vaglio/views, vaglio/static, vaglio/internal/service, vaglio/internal/queue, vaglio/internal/scanner, vaglio/internal/store/postgres, vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: handlers call use cases and run no queries}
        views:
          files: ["**/views/**", "!$test"]
          list-mode: lax
          allow: [vaglio/views, vaglio/static, vaglio/internal/service, vaglio/internal/queue, vaglio/internal/scanner, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
            - {pkg: database/sql, desc: views take data and give HTML}
            - {pkg: github.com/jackc, desc: views take data and give HTML}
        worker:
          files: ["**/internal/worker/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/worker, vaglio/internal/service, vaglio/internal/queue, vaglio/internal/scanner, vaglio/internal/store, vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/service, vaglio/internal/queue, vaglio/internal/scanner, vaglio/internal/store, vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
        queue:
          files: ["**/internal/queue/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/queue, vaglio/internal/scanner/engine, vaglio/internal/scanner/protocol, vaglio/internal/store, vaglio/internal/redact, vaglio/internal/model/fault, vaglio/internal/model/safetext]
          deny:
            - {pkg: vaglio/, desc: the queue knows no scans}
        scanner:
          files: ["**/internal/scanner/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/scanner, vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
            - {pkg: database/sql, desc: the scanner has no database}
            - {pkg: github.com/jackc, desc: the scanner has no database}
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow: [vaglio/migrations, vaglio/internal/store, vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
        redact:
          files: ["**/internal/redact/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/redact, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
            - {pkg: database/sql, desc: redaction has no database}
            - {pkg: github.com/jackc, desc: redaction has no database}
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: imports point down the layers}
            - {pkg: database/sql, desc: the model has no database}
            - {pkg: github.com/jackc, desc: the model has no database}
            - {pkg: net/http, desc: the model has no HTTP}
        client:
          files: ["**/internal/client/**", "!$test"]
          list-mode: lax
          allow: [vaglio/internal/client, vaglio/internal/scanner/source, vaglio/internal/model]
          deny:
            - {pkg: vaglio/, desc: the client needs only the model and the packing of a source}
            - {pkg: database/sql, desc: the client has only the API}
            - {pkg: github.com/jackc, desc: the client has only the API}
        syft:
          files: ["$all", "!**/internal/scanner/engine/**"]
          deny:
            - {pkg: github.com/anchore/syft, desc: Syft is slow to build and stays inside its engine}
    errcheck:
      exclude-functions:
        - (github.com/jackc/pgx/v5.Tx).Rollback
    gocritic:
      disabled-checks: [ifElseChain, exitAfterDefer]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    staticcheck:
      # Errors are shown to people, as sentences and with names such as PostgreSQL first.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam, bodyclose]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
