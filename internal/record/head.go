package record

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/loci/loci/memory"
)

// Flags are a record's yes-or-no fields.
type Flags uint8

// The flags, in the order that they are stored.
const (
	Pinned Flags = 1 << iota
	Immutable
	Inferred
	Captured
	Extracted
	Withheld
)

// Head is a view of a packed record that copies nothing: its strings point into
// the blob, and are valid only while that stays unchanged.
type Head struct {
	Seq        int64
	Generation int64
	Type       memory.Type
	Flags      Flags
	// Times are in microseconds; EraseAt is Never if unset.
	CreatedAt, StoredAt, UpdatedAt, EraseAt int64
	Offset                                  int
	StepCount                               int

	ID string
	memory.Owner
	Role, Name      string
	Date, ExpiresOn string
	ReplacedBy      string
	Categories      List
	SourceIDs       List
	LinkedIDs       List
	Metadata        string // a JSON object, or empty
	Text            string

	// Keys ends the blob, and may be cut off: blob[:len(blob)-len(Keys)] is a record too.
	Keys []byte
}

// List is a packed list of strings.
type List string

// All yields the list's items.
func (l List) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := (reader{rest: string(l)}); r.rest != "" && !r.broken; {
			if !yield(r.text()) {
				return
			}
		}
	}
}

func packList(items []string) string {
	var packed []byte
	for _, item := range items {
		packed = appendText(packed, item)
	}
	return string(packed)
}

func appendText(packed []byte, s string) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(s))), s...)
}

// View says which memories a read may show, whatever its filter.
type View struct {
	Now         int64  // in microseconds
	Today       string // in UTC, as YYYY-MM-DD
	ShowExpired bool
	LatestOnly  bool
	// HideExtracted is for the default listing, where facts stand for their turns.
	HideExtracted bool
	// ShowWithheld is for exports and deletes, which must miss nothing.
	ShowWithheld bool
}

// ViewAt returns the view of a plain search at the given time.
func ViewAt(now time.Time) View {
	return View{Now: Micros(now), Today: now.UTC().Format(time.DateOnly)}
}

// Shows is the one rule of what is visible.
func (v *View) Shows(h *Head) bool {
	switch {
	case h.EraseAt != Never && h.EraseAt <= v.Now,
		h.Flags&Withheld != 0 && !v.ShowWithheld,
		h.Flags&Extracted != 0 && v.HideExtracted,
		h.ReplacedBy != "" && v.LatestOnly,
		h.ExpiresOn != "" && h.ExpiresOn < v.Today && !v.ShowExpired:
		return false
	}
	return true
}

// Plain reports that every view shows h at all times, bar HideExtracted, so an index need not ask again.
func (h *Head) Plain() bool {
	return h.EraseAt == Never && h.Flags&Withheld == 0 && h.ReplacedBy == "" && h.ExpiresOn == ""
}
