package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/text"
)

const (
	sessionsFolder = "sessions"
	// sessionLife is how long an idle session is remembered. One resumed later
	// sends its turns again, and the store knows them.
	sessionLife = 30 * 24 * time.Hour

	// LogName is the file in the home folder that hooks write their troubles to.
	LogName      = "hooks.log"
	maxLogBytes  = 256 << 10
	maxLogTokens = 1000 // of one entry
)

// session is what the hooks of one session pass on to each other.
type session struct {
	// Given lists the memories that the agent's context holds.
	Given []string `json:"given,omitempty"`
	// Briefed says that it holds the project's policy, and Compacted that it has lost it.
	Briefed   bool `json:"briefed,omitempty"`
	Compacted bool `json:"compacted,omitempty"`

	// Prompt waits, masked, for its reply, in case the host's transcript will not have it.
	Prompt string `json:"prompt,omitempty"`
	// Capture has read Transcript up to Offset, and dealt with Done turns after that.
	Transcript string `json:"transcript,omitempty"`
	Offset     int64  `json:"offset,omitempty"`
	Done       int    `json:"done,omitempty"`
	// Early holds digests of turns that were captured before the transcript had them.
	Early []int64 `json:"early,omitempty"`
	// Last is a digest of the last turn captured.
	Last int64 `json:"last,omitempty"`
	// Checkpointed is the transcript's size at the last checkpoint.
	Checkpointed int64 `json:"checkpointed,omitempty"`

	path  string
	lock  *flock.Flock
	saved string
}

// openSession locks a session's state, so that hooks which fire together, as
// when loci is both installed and a plugin, take turns. A subagent has a context,
// and so a state, of its own. With no id nothing is kept.
func openSession(ctx context.Context, home, host, id, subagent string) (*session, error) {
	s := &session{saved: "{}"}
	if id == "" {
		return s, nil
	}
	folder := filepath.Join(home, sessionsFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	name := filepath.Join(folder, fmt.Sprintf("%s-%016x", host, record.Digest(subagent, id)))
	s.path, s.lock = name+".json", flock.New(name+".lock")
	if _, err := s.lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for this session's other hook: %w", err)
	}
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, s.lock.Close())
	}
	// A state torn by a crash counts as none, which costs a repeat at worst. That is cheaper than a sync at each prompt.
	if json.Unmarshal(data, s) == nil {
		s.saved = string(data)
	}
	return s, nil
}

func (s *session) save() error {
	data, err := json.Marshal(s)
	if err != nil || s.path == "" || string(data) == s.saved {
		return err
	}
	s.saved = string(data)
	return os.WriteFile(s.path, data, 0o600)
}

func (s *session) close() error {
	if s.lock == nil {
		return nil
	}
	return errors.Join(s.save(), s.lock.Close())
}

// forgetContext notes that the agent no longer has what it was given.
func (s *session) forgetContext() { s.Given, s.Briefed, s.Compacted = nil, false, true }

// pruneSessions removes the state of sessions that ended long ago.
func pruneSessions(home string) error {
	folder := filepath.Join(home, sessionsFolder)
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > sessionLife && err == nil {
			err = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Log records a hook's trouble, if err is not nil. When the log is full it
// becomes the one older copy. If it cannot be written, standard error has the
// entry, which hosts show only when asked to.
func Log(home, hook string, err error) {
	if err == nil {
		return
	}
	cause, _ := text.Mask(hook + ": " + err.Error())
	entry := fmt.Sprintf("%s %q\n", time.Now().Format(time.RFC3339), text.Truncate(cause, maxLogTokens))
	if home == "" || appendLog(filepath.Join(home, LogName), entry) != nil {
		fmt.Fprint(os.Stderr, entry)
	}
}

func appendLog(path, entry string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(entry)
	return errors.Join(err, file.Close())
}
