package mcpserver

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/loci/loci/memory"
)

// screened passes on the lines that are messages, and itself answers the others.
// The SDK would end the session at the first of those.
type screened struct {
	lines *bufio.Reader
	out   io.Writer
	ready []byte
	err   error
}

func (s *screened) Read(into []byte) (int, error) {
	for len(s.ready) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		var line []byte
		line, s.err = readLine(s.lines)
		if fault := checkLine(line); fault != nil {
			s.err = cmp.Or(refuse(s.out, line, fault), s.err)
		} else if len(line) > 0 {
			s.ready = append(line, '\n')
		}
	}
	n := copy(into, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// readLine keeps of an overlong line only enough to tell that it is one.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = lines.ReadSlice('\n'); len(line) <= memory.MaxRequestBytes {
			line = append(line, part...)
		}
	}
	if len(line) > memory.MaxRequestBytes {
		return line, err
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), err
}

func checkLine(line []byte) *jsonrpc.Error {
	invalid := func(format string, args ...any) *jsonrpc.Error {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case len(line) == 0:
		return nil
	case len(line) > memory.MaxRequestBytes:
		return invalid("the message is over the limit of %d MB: send less at a time", memory.MaxRequestBytes>>20)
	case !json.Valid(line):
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not JSON: send each message on one line"}
	}
	var batch []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	ids := map[jsonrpc.ID]bool{}
	for _, item := range batch {
		message, err := jsonrpc.DecodeMessage(item)
		if err != nil {
			return invalid("the line is not a JSON-RPC 2.0 message: %.200v", err)
		}
		if request, ok := message.(*jsonrpc.Request); ok {
			if ids[request.ID] {
				return invalid("each request of a batch needs an id of its own")
			}
			ids[request.ID] = true
		}
	}
	return nil
}

// refuse answers under the line's id if it shows one, so that no client is left waiting.
func refuse(out io.Writer, line []byte, fault *jsonrpc.Error) error {
	id := json.RawMessage("null")
	if given := gjson.GetBytes(line, "id"); (given.Type == gjson.Number || given.Type == gjson.String) && gjson.Valid(given.Raw) {
		id = json.RawMessage(given.Raw)
	}
	return json.NewEncoder(out).Encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": fault})
}

// shared is an output that takes one write at a time, and stays open.
type shared struct {
	mu  sync.Mutex
	out io.Writer
}

func (s *shared) Write(message []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Write(message)
}

func (*shared) Close() error { return nil }
