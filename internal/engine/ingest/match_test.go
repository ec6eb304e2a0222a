package ingest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loci/loci/internal/store"
)

// ledger stands for one conversation, in which a message is just its hash.
type ledger []store.LedgerEntry

// send adds the messages and counts the new ones.
func (l *ledger) send(hashes []int64, firstIsReply bool) (added int) {
	var last store.LedgerEntry
	if len(*l) > 0 {
		last = (*l)[len(*l)-1]
	}
	incoming := make([]utterance, len(hashes))
	for i, hash := range hashes {
		incoming[i] = utterance{hash: hash, size: 5, reply: (i%2 == 0) == firstIsReply}
	}
	follows := last.Seq
	for i, seq := range matchSequence(incoming, last, *l) {
		if seq == 0 {
			seq, added = int64(len(*l)+1), added+1
			*l = append(*l, store.LedgerEntry{Seq: seq, Hash: hashes[i], Follows: follows})
		}
		follows = seq
	}
	return added
}

func TestEveryWayOfSendingAChatStoresEachTurnOnce(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var held ledger
		var chat []int64
		next := int64(100)
		for range 25 {
			// Users often say the same short things; replies differ.
			next++
			chat = append(chat, []int64{1, 2, -next}[random.IntN(3)], next)
			from := []int{0, len(chat) - 2, max(len(chat)-3-random.IntN(8), 0)}[random.IntN(3)]
			repeatsLastQuestion := from == len(chat)-2 && from > 0 && chat[from] == chat[from-2]
			if repeatsLastQuestion {
				from = 0 // alone, that pair is how a regenerated reply looks
			}
			if added := held.send(chat[from:], from%2 == 1); added != 2 {
				t.Fatalf("seed %d: %v from %d added %d turns, want 2", seed, chat, from, added)
			}
			switch random.IntN(4) {
			case 0:
				if added := held.send(chat[from:], from%2 == 1); added != 0 {
					t.Fatalf("seed %d: a retry of %v added %d turns", seed, chat[from:], added)
				}
			case 1:
				next++
				chat[len(chat)-1] = next
				if added := held.send(chat[from:], from%2 == 1); added != 1 {
					t.Fatalf("seed %d: a regenerated reply in %v added %d turns", seed, chat[from:], added)
				}
			}
		}
	}
}

func TestALongChatOfOneWordGrows(t *testing.T) {
	var held ledger
	for _, size := range []int{5000, 5001} {
		if held.send(slices.Repeat([]int64{1}, size), false); len(held) != size {
			t.Errorf("%d turns are held, want %d", len(held), size)
		}
	}
}
