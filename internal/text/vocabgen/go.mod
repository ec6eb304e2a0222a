module github.com/loci/loci/internal/text/vocabgen

go 1.26.8

require github.com/tiktoken-go/tokenizer v0.10.0

require github.com/dlclark/regexp2/v2 v2.5.1 // indirect
