package record

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loci/loci/memory"
)

func anyRecord(t *rapid.T) *Record {
	text := func() string { return rapid.String().Draw(t, "text") }
	list := func() []string { return append([]string(nil), rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "list")...) }
	instant := func() time.Time { return Time(rapid.Int64Range(Never, 2e17).Draw(t, "time")) }
	r := &Record{Seq: rapid.Int64().Draw(t, "seq"), Generation: rapid.Int64().Draw(t, "generation"), Keys: []byte(text()), Memory: memory.Memory{
		ID: text(), Text: text(), Type: rapid.SampledFrom(types[:]).Draw(t, "type"), Owner: memory.Owner{User: text(), Agent: text(), App: text(), Run: text()},
		Role: text(), Name: text(), Date: text(), ExpiresOn: text(), ReplacedBy: text(), Categories: list(), SourceIDs: list(), LinkedIDs: list(),
		CreatedAt: instant(), StoredAt: instant(), UpdatedAt: instant(), EraseAt: instant(),
		Offset: rapid.Int().Draw(t, "offset"), StepCount: rapid.Int().Draw(t, "steps"),
		Metadata: memory.Metadata{"k" + text(): []any{text(), json.Number("18446744073709551617"), nil}},
	}}
	for _, flag := range flagFields(&r.Memory) {
		*flag = rapid.Bool().Draw(t, "flag")
	}
	return r
}

func TestRecordsSurvivePacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := anyRecord(t)
		blob, err := Pack(r)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := Unpack(blob); err != nil || !reflect.DeepEqual(back, r) {
			t.Fatalf("got %+v, %v; want %+v", back, err, r)
		}
		if _, err := Unpack(blob[:rapid.IntRange(0, len(blob)-len(r.Keys)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a cut record was read")
		}
	})
}

func FuzzUnpack(f *testing.F) {
	blob, _ := Pack(&Record{Memory: memory.Memory{Type: memory.Semantic, Text: "x", SourceIDs: []string{"a"}}})
	f.Add(blob)
	f.Fuzz(func(t *testing.T, blob []byte) {
		r, err := Unpack(blob)
		if err != nil {
			return
		}
		if _, err := Pack(r); err != nil {
			t.Errorf("what was read cannot be written: %v", err)
		}
	})
}
