package encoder

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/edsrzf/mmap-go"

	"github.com/loci/loci/internal/encoder/bert"
	"github.com/loci/loci/internal/encoder/flat"
	"github.com/loci/loci/internal/encoder/hub"
	"github.com/loci/loci/internal/encoder/tokenizer"
)

// packedVersion is in a packed file's name, so that two versions of loci can share a cache.
// Raise it whenever the same folder would pack to other bytes.
const packedVersion = 3

// header opens a packed file.
type header struct {
	Stamp                   string // of the folder that it was packed from
	Fingerprint             string
	MaxTokens               int
	Lowercase               bool
	QueryPrefix, TextPrefix string
}

func (h *header) cased(text string) string {
	if h.Lowercase {
		return strings.ToLower(text)
	}
	return text
}

// packed is a model ready to run, whose arrays lie in a mapped file or in one buffer.
type packed struct {
	header
	tokenizer *tokenizer.Tokenizer
	network   *bert.Network
	release   func() error
}

// loadPacked maps the folder's packed file, and first makes it if it is missing, stale or cut short.
// The cache only saves time: without one that works, the model is packed in memory.
func loadPacked(ctx context.Context, source folder, cacheDir string) (*packed, error) {
	stamp, err := source.stamp()
	if err != nil {
		return nil, err
	}
	if cacheDir != "" {
		key := sha256.Sum256([]byte(source.dir))
		path := filepath.Join(cacheDir, "packed", fmt.Sprintf("%x-%s-v%d", key[:8], source.use, packedVersion))
		if model, err := mapPacked(path, stamp); err == nil {
			return model, nil
		}
		if model, err := packToFile(ctx, source, stamp, path); err == nil {
			return model, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	if err := source.pack(&buffer, stamp); err != nil {
		return nil, err // a fault of the model's own, which the attempt on disk met too
	}
	return unpack(buffer.Bytes(), stamp, func() error { return nil })
}

func unpack(data []byte, stamp string, release func() error) (*packed, error) {
	r, model := &flat.Reader{Data: data}, &packed{release: release}
	r.GetJSON(&model.header)
	var err error
	model.tokenizer, err = tokenizer.Load(flat.Get[byte](r))
	if model.network = bert.Load(r); err != nil || r.Err != nil || model.Stamp != stamp {
		return nil, errors.Join(flat.ErrDamaged, release())
	}
	return model, nil
}

func mapPacked(path, stamp string) (*packed, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	return unpack(data, stamp, data.Unmap)
}

// packToFile replaces the file at path in one step, so that processes which have the old one mapped keep it.
func packToFile(ctx context.Context, source folder, stamp, path string) (*packed, error) {
	unlock, err := hub.Lock(ctx, path+".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if model, err := mapPacked(path, stamp); err == nil {
		return model, nil // another process packed it meanwhile
	}
	file, err := os.Create(path + ".partial")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	out := bufio.NewWriterSize(file, 2<<20)
	if err := errors.Join(source.pack(out, stamp), out.Flush(), file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	return mapPacked(path, stamp)
}
