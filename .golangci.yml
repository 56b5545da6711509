version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    depguard:
      rules:
        echo-in-handlers:
          files: ["!**/handlers/**", "!$test"]
          deny: [{ pkg: github.com/labstack/echo }]
        sarama-in-kafka:
          files: ["!**/kafka/**", "!$test"]
          deny: [{ pkg: github.com/IBM/sarama }]
        pgx-in-store:
          files: ["!**/store/**", "!**/testenv/**", "!$test"]
          deny: [{ pkg: github.com/jackc/pgx }]
        franz-go-outside-the-product:
          files: ["!**/demo/**", "!**/testenv/**", "!**/bench/**", "!$test"]
          list-mode: lax
          allow: [github.com/twmb/franz-go/pkg/kmsg] # which only decodes bytes
          deny: [{ pkg: github.com/twmb/franz-go }]
        kafka-imports:
          files: ["**/kafka/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/pace]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        store-imports:
          files: ["**/store/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/pace, tidemark/migrations]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        reader-imports:
          files: ["**/internal/records/**", "**/internal/sources/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/kafka]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        auth-imports:
          files: ["**/internal/auth/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/store]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        monitor-imports:
          files: ["**/internal/monitor/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/pace, tidemark/kafka, tidemark/store, tidemark/internal/records, tidemark/internal/sources]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        metrics-imports:
          files: ["**/internal/metrics/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/monitor]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        ops-imports:
          files: ["**/internal/ops/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/pace, tidemark/kafka, tidemark/store, tidemark/internal/records, tidemark/internal/sources, tidemark/internal/monitor, tidemark/internal/auth]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        client-imports:
          files: ["**/internal/api/**", "**/internal/cli/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/internal/api]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        web-imports:
          files: ["**/web/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/kafka, tidemark/store, tidemark/static, tidemark/internal/records, tidemark/internal/monitor, tidemark/internal/auth, tidemark/internal/ops]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        handlers-imports:
          files: ["**/handlers/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets, tidemark/kafka, tidemark/store, tidemark/static, tidemark/web, tidemark/internal/records, tidemark/internal/monitor, tidemark/internal/auth, tidemark/internal/ops, tidemark/internal/api, tidemark/internal/metrics]
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        offsets-is-pure:
          files: ["**/offsets/**", "!$test"]
          list-mode: lax
          allow: [tidemark/offsets]
          deny: [{ pkg: tidemark/ }, { pkg: net }]
  exclusions:
    rules:
      # Tests import their helpers with a dot.
      - { path: _test\.go, text: "dot.imports" }
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tidemark]
