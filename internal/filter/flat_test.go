package filter

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/loci/loci/memory"
)

func TestAMisspeltFieldIsRefused(t *testing.T) {
	for key, meant := range map[string]string{
		"userid": "user_id", "User_ID": "user_id", "usr_id": "user_id", "uesr_id": "user_id", "agent_ids": "agent_id", "run-id": "run_id",
		"create_at": "created_at", "categores": "categories", "memory_id": "memory_ids", "metdata": "metadata",
		"category": "", "created_by": "", "api_id": "", "event_id": "", "user": "", "keyword": "", "用户": "", "metadata.userid": "",
	} {
		_, err := Compile(ana, memory.Filter{key: "x"}, nil)
		if meant == "" && err != nil || meant != "" && (!errors.Is(err, memory.ErrInvalid) || !strings.Contains(err.Error(), "did you mean "+meant)) {
			t.Errorf("%s: %v", key, err)
		}
	}
	compile(t, ana, parse(t, `{"metadata": {"userid": "x"}}`))
}

func TestNegatedKeys(t *testing.T) {
	f := compile(t, ana, parse(t, `{"a": {"ne": 1}, "b": {"nin": [1]}, "c": null, "d": {"exists": false}, "e": [1, null],
		"NOT": [{"f": 1}, {"twice": {"ne": 1}}, {"metadata": {"explicit": 1}}, {"metadata.dotted": 1}, {"role": "user"}], "plain": 1}`))
	if got := strings.Join(slices.Sorted(maps.Keys(f.NegatedKeys())), ""); got != "abcdef" {
		t.Errorf("got %s", got)
	}
}
