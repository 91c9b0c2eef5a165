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
      # Imports point down: cmd, web, views, use cases, db, rules.
      rules:
        rules:
          files:
            - "**/internal/{fault,finding,gate,facet,redact,report,sbom,osv,cvss,pipe}/**"
            - "!$test"
          deny:
            - {pkg: net/http, desc: the rules know no HTTP}
            - {pkg: github.com/go-chi, desc: the rules know no HTTP}
            - {pkg: github.com/danielgtaylor/huma, desc: the rules know no HTTP}
        no-database:
          files:
            - "**/internal/{fault,finding,gate,facet,redact,report,sbom,osv,cvss,pipe}/**"
            - "**/internal/{scanner,engine,source,sandbox}/**"
            - "!$test"
          deny:
            - {pkg: database/sql, desc: the rules and the scanner have no database}
            - {pkg: github.com/jackc, desc: the rules and the scanner have no database}
            - {pkg: vaglio/internal/store/db, desc: the rules and the scanner have no database}
            - {pkg: vaglio/internal/store/postgres, desc: the rules and the scanner have no database}
            - {pkg: vaglio/internal/queue/job, desc: the rules and the scanner have no database}
        storage:
          files: ["**/internal/{db,postgres,blob,vault,backup}/**", "!$test"]
          deny:
            - {pkg: vaglio/internal/service/admin, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/advisor, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/app, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/auth, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/export, desc: storage knows no use cases}
            - {pkg: vaglio/internal/queue/job, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/project, desc: storage knows no use cases}
            - {pkg: vaglio/internal/worker/publish, desc: storage knows no use cases}
            - {pkg: vaglio/internal/worker/retention, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/review, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/scan, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/verdict, desc: storage knows no use cases}
            - {pkg: vaglio/internal/service/webhook, desc: storage knows no use cases}
        queue:
          files: ["**/internal/queue/job/**", "!$test"]
          deny:
            - {pkg: vaglio/internal/service/scan, desc: the queue knows no scans}
            - {pkg: vaglio/internal/worker/publish, desc: the queue knows no scans}
            - {pkg: vaglio/internal/service/review, desc: the queue knows no scans}
            - {pkg: vaglio/internal/model/finding, desc: the queue knows no scans}
            - {pkg: vaglio/internal/model/gate, desc: the queue knows no scans}
            - {pkg: vaglio/internal/scanner/engine, desc: the queue knows no scans}
        use-cases:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: vaglio/web, desc: handlers call use cases and not the reverse}
            - {pkg: vaglio/views, desc: use cases return data and render nothing}
        views:
          files: ["**/views/**", "!$test"]
          deny:
            - {pkg: vaglio/web, desc: views take data and give HTML}
            - {pkg: github.com/jackc, desc: views take data and give HTML}
        handlers:
          files: ["**/{web,views}/**", "!$test"]
          deny:
            - {pkg: vaglio/internal/store/db, desc: queries belong to the use cases that check permission}
        client:
          files: ["**/internal/client/**", "!$test"]
          deny:
            - {pkg: github.com/jackc, desc: the client has only the API}
            - {pkg: vaglio/internal/store/db, desc: the client has only the API}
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
