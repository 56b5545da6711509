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
    - lll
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
    lll:
      line-length: 140
      tab-width: 4
    exhaustive:
      default-signifies-exhaustive: true
    depguard:
      rules:
        echo-in-handlers:
          files: ["!**/handlers/**", "!$test"]
          deny: [{ pkg: github.com/labstack/echo }]
        sarama-in-kafka:
          files: ["!**/kafka/**", "!**/testenv/**", "!$test"]
          deny: [{ pkg: github.com/IBM/sarama }]
        pgx-in-store:
          files: ["!**/store/**", "!**/testenv/**", "!$test"]
          deny: [{ pkg: github.com/jackc/pgx }]
        franz-go-outside-the-product:
          files: ["!**/demo/**", "!**/testenv/**", "!**/bench/**", "!$test"]
          list-mode: lax
          allow: [github.com/twmb/franz-go/pkg/kmsg, github.com/twmb/franz-go/pkg/kbin] # which only encode and decode bytes
          deny: [{ pkg: github.com/twmb/franz-go }]
        rules-are-pure:
          files: ["**/offsets/**", "**/internal/human/**", "**/internal/parse/**", "**/internal/usererr/**", "**/internal/pace/**", "**/internal/jsonline/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/jsonline
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }, { pkg: net }]
        web-renders-plain-values:
          files: ["**/web/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
            - tidemark/static
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        kafka-imports:
          files: ["**/kafka/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        store-imports:
          files: ["**/store/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
            - tidemark/migrations
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        reader-imports:
          files: ["**/internal/logs/**", "**/internal/serde/**", "**/internal/sources/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
            - tidemark/kafka
            - tidemark/internal/serde
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        monitor-imports:
          files: ["**/internal/monitor/**", "**/internal/backend/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
            - tidemark/kafka
            - tidemark/store
            - tidemark/internal/logs
            - tidemark/internal/serde
            - tidemark/internal/sources
            - tidemark/internal/monitor
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        client-imports:
          files: ["**/internal/api/**", "**/internal/cli/**", "**/internal/metrics/**", "!$test"]
          list-mode: lax
          allow:
            - tidemark/offsets
            - tidemark/internal/human
            - tidemark/internal/parse
            - tidemark/internal/usererr
            - tidemark/internal/pace
            - tidemark/internal/api
            - tidemark/internal/jsonline
            - tidemark/internal/spool
          deny: [{ pkg: tidemark/, desc: see docs/architecture.md }]
        handlers-reach-kafka-through-services:
          files: ["**/handlers/**", "!$test"]
          deny:
            - { pkg: tidemark/kafka }
            - { pkg: tidemark/internal/backend }
            - { pkg: tidemark/internal/monitor }
            - { pkg: tidemark/internal/sources }
        services-know-no-caller:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/demo/**", "!**/internal/config/**", "!$test"]
          deny:
            - { pkg: tidemark/handlers }
            - { pkg: tidemark/web }
            - { pkg: tidemark/internal/api }
            - { pkg: tidemark/internal/cluster }
  exclusions:
    rules:
      # A struct tag cannot be broken, and nor can a line of another tool's output.
      - { linters: [lll], source: '`(json|env|help|group):".*"`$' }
      - { linters: [lll], path: offsets/files/files_test\.go, source: "^(GROUP|my app) " }
      # Tests import their helpers with a dot.
      - { path: _test\.go, text: "dot.imports" }
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [tidemark]
