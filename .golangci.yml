version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - rowserrcheck
    - unconvert
  exclusions:
    generated: lax
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
