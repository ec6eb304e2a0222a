package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	attempts = 3
	// maxFileBytes is far above any model that a processor runs at a useful speed.
	maxFileBytes = 8 << 30
)

var errChecksum = errors.New("the file does not match its checksum; check HF_ENDPOINT and any proxy, and try again")

// advanced wraps a failure that came after more of the file had been saved.
type advanced struct{ error }

func (a advanced) Unwrap() error { return a.error }

// retry repeats try after failures that may pass. Those that leave the download further on do not count.
func (c *Client) retry(ctx context.Context, try func() error) error {
	for failures := 0; ; {
		err := try()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.As(err, new(advanced)) {
			failures++
		}
		passing := errors.Is(err, ErrUnavailable) || errors.Is(err, errChecksum) || errors.Is(err, errBadRange)
		if !passing || failures == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(failures) * cmp.Or(c.pause, defaultPause)):
		}
	}
}

// download continues the partial copy of file, and gives it its name once it is whole, checked and on disk.
func (c *Client) download(ctx context.Context, url string, file File, path string) error {
	partial := path + ".partial"
	var had int64
	if info, err := os.Stat(partial); err == nil {
		had = info.Size()
	}
	reply, err := c.request(ctx, http.MethodGet, url, had)
	if err == nil {
		defer reply.Close()
		err = c.save(reply, file, partial, had)
	}
	if errors.Is(err, errChecksum) || errors.Is(err, errBadRange) {
		return errors.Join(err, os.RemoveAll(partial))
	}
	if err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (c *Client) save(reply *reply, file File, partial string, had int64) (err error) {
	start := int64(0)
	if reply.StatusCode == http.StatusPartialContent {
		if start = had; !strings.HasPrefix(reply.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", had)) {
			return errBadRange
		}
	}
	if err := os.MkdirAll(filepath.Dir(partial), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	if err := out.Truncate(start); err != nil {
		return err
	}
	m := &meter{file: file.Name, done: start, report: c.Progress}
	if reply.ContentLength >= 0 {
		m.total = start + reply.ContentLength
	}
	if m.total <= maxFileBytes {
		_, err = io.Copy(io.MultiWriter(io.NewOffsetWriter(out, start), m), io.LimitReader(reply, maxFileBytes+1-start))
	}
	switch {
	case max(m.total, m.done) > maxFileBytes:
		return fmt.Errorf("the file is larger than the limit of %d GB", maxFileBytes>>30)
	case err != nil && m.done > had:
		return advanced{err}
	case err != nil:
		return err
	}
	if err := verify(out, m.done, cmp.Or(file.SHA256, reply.checksum)); err != nil {
		return err
	}
	return out.Sync()
}

// verify checks content against a SHA-256, as large files have, or a git blob id, as small ones have.
// A mirror that gives neither leaves only the length to go by, which the transport has checked.
func verify(content io.ReaderAt, size int64, checksum string) error {
	var sum hash.Hash
	switch {
	case isHex(checksum, 2*sha256.Size):
		sum = sha256.New()
	case isHex(checksum, 2*sha1.Size):
		sum = sha1.New()
		fmt.Fprintf(sum, "blob %d\x00", size)
	default:
		return nil
	}
	if _, err := io.Copy(sum, io.NewSectionReader(content, 0, size)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != checksum {
		return errChecksum
	}
	return nil
}

// meter counts what is written to it. Its total is 0 if the hub gave no length.
type meter struct {
	file        string
	done, total int64
	report      func(file string, done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.report != nil {
		m.report(m.file, m.done, m.total)
	}
	return len(p), nil
}
