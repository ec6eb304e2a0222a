// Package record is a memory as the store keeps it: one packed blob, so that a
// new process loads a partition with a single column read.
package record

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"

	"github.com/loci/loci/memory"
)

// Record is a memory with what only the store and the index need.
type Record struct {
	memory.Memory
	// Seq numbers the records of a partition in the order they were stored, and
	// so orders the turns of a conversation.
	Seq int64
	// Generation names the store's model that made the vectors in Keys, or is 0
	// if they are still to be made.
	Generation int64
	// Keys holds the terms and vectors, in the index's own packing.
	Keys []byte
}

// Result reports what an add did with r, which is nil if it has been deleted.
func (r *Record) Result(action memory.Action) memory.Result {
	if r == nil {
		return memory.Result{Action: action}
	}
	return memory.Result{ID: r.ID, Action: action, Text: r.Text, Type: r.Type}
}

// SameKeys reports whether r and other agree in all that keys are made from.
func (r *Record) SameKeys(other *Record) bool {
	return r.Text == other.Text && r.Type == other.Type && r.CreatedAt.Equal(other.CreatedAt)
}

// Current reports whether r is neither superseded nor expired at the given time.
func (r *Record) Current(now time.Time) bool {
	view := ViewAt(now)
	view.LatestOnly = true
	return view.Shows(&Head{EraseAt: Micros(r.EraseAt), ReplacedBy: r.ReplacedBy, ExpiresOn: r.ExpiresOn})
}

// Partition names the partition of an owner: the first that it has of user, app, agent and run.
func Partition(o memory.Owner) string {
	switch {
	case o.User != "":
		return "u:" + o.User
	case o.App != "":
		return "p:" + o.App
	case o.Agent != "":
		return "a:" + o.Agent
	}
	return "r:" + o.Run
}

// OwnerKey stands for all four ids, and so for a conversation, within a partition.
func OwnerKey(o memory.Owner) int64 { return Digest(o.User, o.Agent, o.App, o.Run) }

// Digest is a non-negative 63-bit hash of several strings, of which only the last may hold a NUL.
func Digest(parts ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// Now is the present at the precision that records keep.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// Micros returns t as it is stored. The zero time survives the round trip through [Time].
func Micros(t time.Time) int64 { return t.UnixMicro() }

// Time is the inverse of [Micros].
func Time(micros int64) time.Time {
	if micros == Never {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Never is the zero time in microseconds.
const Never = -62135596800_000_000
