package transcript

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"
)

// IsLog reports whether data starts like a host's log.
func IsLog(data []byte) bool { return isLog(bytes.TrimPrefix(data, []byte("\uFEFF"))) }

// Session returns the host's id for the session in a log, or "" if it gives none.
// The last one counts, since a resumed session begins with the lines of the old one.
func Session(data []byte) (id string) {
	for len(data) > 0 && id == "" {
		start := bytes.LastIndexByte(data, '\n')
		line := data[start+1:]
		if data = data[:max(start, 0)]; bytes.Contains(line, []byte(`"session_meta"`)) {
			id = gjson.GetBytes(line, "payload.id").Str
		}
		id = cmp.Or(id, gjson.GetBytes(line, "sessionId").Str)
	}
	return id
}
