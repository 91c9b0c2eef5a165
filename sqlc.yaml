version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: queries
    gen:
      go:
        package: db
        out: internal/store/db
        output_db_file_name: _db.go # Go ignores this file; see queries.go beside it.
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        query_parameter_limit: 3
        initialisms: [id, url]
        overrides:
          - { db_type: timestamptz, go_type: time.Time }
          - { db_type: timestamptz, nullable: true, go_type: { type: time.Time, pointer: true } }
          - { db_type: pg_catalog.timestamptz, go_type: time.Time }
          - { db_type: interval, go_type: time.Duration }
          - { db_type: pg_catalog.interval, go_type: time.Duration }
          - { db_type: uuid, go_type: { type: "[16]byte" } }
          - { column: projects.policy, go_type: vaglio/internal/model/gate.Policy }
          - { column: projects.fix_days, go_type: vaglio/internal/model/gate.FixDays }
          - { column: alert_decisions.state, go_type: vaglio/internal/model/finding.State }
          - { column: scans.status, go_type: vaglio/internal/model/scanstatus.Status }
          - { column: scans.summary, go_type: vaglio/internal/model/facet.Summary }
          - { column: scans.gate, go_type: vaglio/internal/model/gate.Verdict }
          - { column: scans.coverage, go_type: { import: vaglio/internal/model/finding, type: Coverage, slice: true } }
          - { column: scans.baselines, go_type: { type: "map[string]int64" } }
          - { column: first_verdicts.verdict, go_type: vaglio/internal/model/gate.Verdict }
          - { column: first_verdicts.policy, go_type: vaglio/internal/model/gate.Policy }
          - { column: gate_counts.counts, go_type: vaglio/internal/model/gate.Counts }
          - { column: original_decisions.state, go_type: vaglio/internal/model/finding.State }
          - { column: alerts.state, go_type: vaglio/internal/model/finding.State }
          - { column: alerts.closed_because, go_type: vaglio/internal/model/apitype.ClosedBecause }
          - { column: decisions.state, go_type: vaglio/internal/model/finding.State }
