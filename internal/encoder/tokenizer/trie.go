package tokenizer

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/loci/loci/internal/encoder/flat"
)

// trie is the vocabulary by bytes. Nodes are numbered breadth first from the root, 0, so the children of
// node n are the nodes from first[n] up to first[n+1].
type trie struct {
	first  []int32
	labels []byte
	ids    []int32 // or none
}

const none = -1

type piece struct {
	text string
	id   int32
}

func buildTrie(pieces []piece) trie {
	// Of two equal pieces the later counts.
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.text, b.text), cmp.Compare(a.id, b.id)) })
	type subtree struct{ from, to, depth int32 }
	t, queue := trie{labels: []byte{0}}, []subtree{{0, int32(len(pieces)), 0}}
	for node := 0; node < len(queue); node++ {
		from, to, depth := queue[node].from, queue[node].to, queue[node].depth
		id := int32(none)
		for ; from < to && len(pieces[from].text) == int(depth); from++ {
			id = pieces[from].id
		}
		t.first, t.ids = append(t.first, int32(len(queue))), append(t.ids, id)
		for from < to {
			start, label := from, pieces[from].text[depth]
			for from < to && pieces[from].text[depth] == label {
				from++
			}
			queue, t.labels = append(queue, subtree{start, from, depth + 1}), append(t.labels, label)
		}
	}
	t.first = append(t.first, int32(len(queue)))
	return t
}

func (t trie) write(w *flat.Writer) {
	flat.Put(w, t.labels)
	flat.Put(w, t.first)
	flat.Put(w, t.ids)
}

func loadTrie(r *flat.Reader) trie {
	labels := flat.Get[byte](r)
	return trie{labels: labels, first: flat.GetN[int32](r, len(labels)+1), ids: flat.GetN[int32](r, len(labels))}
}

// child returns the node that label leads to from node, or none.
func (t *trie) child(node int32, label byte) int32 {
	i := bytes.IndexByte(t.labels[t.first[node]:t.first[node+1]], label)
	if i < 0 {
		return none
	}
	return t.first[node] + int32(i)
}

// find returns the node of prefix, or none.
func (t *trie) find(prefix string) (node int32) {
	for i := 0; i < len(prefix) && node != none; i++ {
		node = t.child(node, prefix[i])
	}
	return node
}

// prefixes calls found, shortest first, for each piece below node that text starts with.
func (t *trie) prefixes(node int32, text []byte, found func(size int, id int32)) {
	for i := 0; i < len(text) && node != none; i++ {
		if node = t.child(node, text[i]); node != none && t.ids[node] != none {
			found(i+1, t.ids[node])
		}
	}
}
