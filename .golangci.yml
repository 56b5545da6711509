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
        imports-point-down:
          files: ["**/kafka/**", "**/store/**", "!$test"]
          deny: [{ pkg: tidemark/internal }, { pkg: tidemark/web }, { pkg: tidemark/handlers }]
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
