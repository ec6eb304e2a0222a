package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	openings = []string{"I", "My sister", "We", "A colleague", "You", "Our neighbour"}
	verbs    = strings.Fields("bought visited mentioned repaired booked cooked borrowed painted cancelled recommended studied sold lost planned")
	nouns    = strings.Fields(`work home dinner trip book train garden doctor school music coffee project meeting dog
		car film wedding budget recipe flight hotel guitar marathon museum laptop invoice beach bicycle camera
		kitchen lesson market novel office piano river soup tent village window yoga bakery concert ferry`)
	syllables = strings.Fields("ba ko mu ri ta vo pa lu")
)

// writer makes sentences whose words follow Zipf's law over a vocabulary of 50,000.
type writer struct {
	random *rand.Rand
	zipf   *rand.Zipf
}

func newWriter(seed uint64) writer {
	random := rand.New(rand.NewPCG(seed, 0))
	return writer{random, rand.NewZipf(random, 1.2, 4, 50_000)}
}

func (w writer) pick(words []string) string { return words[w.random.IntN(len(words))] }

// noun is an English word if it is a common one, and else made up.
func (w writer) noun() string {
	rank := w.zipf.Uint64()
	if rank < uint64(len(nouns)) {
		return nouns[rank]
	}
	word := ""
	for ; rank > 0; rank /= uint64(len(syllables)) {
		word += syllables[rank%uint64(len(syllables))]
	}
	return word
}

func (w writer) statement() string {
	return fmt.Sprintf("%s %s the %s %s after the %s, and then %s a %s for the %s %s.",
		w.pick(openings), w.pick(verbs), w.noun(), w.noun(), w.noun(), w.pick(verbs), w.noun(), w.noun(), w.noun())
}

func (w writer) question() string {
	return fmt.Sprintf("Who %s the %s for the %s %s?", w.pick(verbs), w.noun(), w.noun(), w.noun())
}
