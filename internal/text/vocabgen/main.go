// Command vocabgen writes vocabulary.bin: a hash table of the tokens that OpenAI's
// cl100k_base and o200k_base encodings (tiktoken, MIT licence) have in common.
//
// It is a module of its own, so that loci does not depend on the tokenizers.
package main

import (
	"encoding/binary"
	"hash/fnv"
	"log"
	"os"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	slots      = 1 << 17
	cl100kSize = 100_256
	o200kSize  = 199_998
	maxToken   = 24
)

func tokens(c *codec.Codec, size uint) []string {
	list := make([]string, size)
	for id := range size {
		token, err := c.Decode([]uint{id})
		if err != nil {
			log.Fatal(err)
		}
		list[id] = token
	}
	return list
}

func main() {
	inO200k := map[string]bool{}
	for _, token := range tokens(codec.NewO200kBase(), o200kSize) {
		inO200k[token] = true
	}
	// Open addressing with 16-bit fingerprints. The commonest tokens come first, and so get their own slot.
	table := make([]byte, 2*slots)
	for _, token := range tokens(codec.NewCl100kBase(), cl100kSize) {
		if len(token) < 2 || len(token) > maxToken || !inO200k[token] {
			continue
		}
		hash := fnv.New64a()
		hash.Write([]byte(token))
		mixed := hash.Sum64() * 0x9E3779B97F4A7C15
		slot := mixed >> 47
		for binary.LittleEndian.Uint16(table[2*slot:]) != 0 {
			slot = (slot + 1) % slots
		}
		binary.LittleEndian.PutUint16(table[2*slot:], max(uint16(mixed>>31), 1))
	}
	if err := os.WriteFile("../vocabulary.bin", table, 0o644); err != nil {
		log.Fatal(err)
	}
}
