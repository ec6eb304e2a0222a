version: 2
project_name: loci

builds:
  - main: ./cmd/loci
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, NOTICE, README.md, README.zh-CN.md, CHANGELOG.md, ARCHITECTURE.md, docs, examples]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
