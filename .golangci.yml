version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [transferer, transferers] # CoreDNS's names
    nolintlint:
      require-explanation: true
      require-specific: true
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G304 # files are named by whoever runs the program
        - G404 # load spreading needs no secret randomness
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests and build tools run programs and write files of their own.
      - path: (_test\.go$|^test/|^build/)
        linters: [gosec]
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [example.com/coredns-activegroups]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
