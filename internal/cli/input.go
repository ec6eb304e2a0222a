package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// maxFileBytes bounds a file that is read whole.
const maxFileBytes = 1 << 30

// readInput returns all of a file, or of standard input for "-".
func (a *app) readInput(ctx context.Context, path string) ([]byte, error) {
	return a.readAtMost(ctx, path, maxFileBytes)
}

func (a *app) readAtMost(ctx context.Context, path string, limit int64) ([]byte, error) {
	tooLarge := memory.Errorf(memory.ErrTooLarge, "%s is over the limit of %d MiB: split it", inputName(path), limit>>20)
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
		source = file
	}
	data, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(source, limit+1)) })
	if err == nil && int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

// textArgument returns arg, or for "-" the text on standard input without its last line end.
func (a *app) textArgument(ctx context.Context, arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	data, err := a.readAtMost(ctx, arg, memory.MaxRequestBytes)
	if err != nil {
		return "", err
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", inputName(arg), err)
	}
	return strings.TrimSuffix(strings.TrimSuffix(decoded, "\n"), "\r"), nil
}

// inputName returns a path as messages name it.
func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// confirm asks a yes-or-no question on the terminal, unless --yes has answered it.
func (a *app) confirm(ctx context.Context, question string, yes bool) error {
	if yes {
		return nil
	}
	if !isTerminal(a.stdin) {
		return fmt.Errorf("%s Pass --yes to confirm; nothing was changed", question)
	}
	a.endProgress()
	fmt.Fprintf(a.stderr, "%s [y/N] ", harmless(question))
	answer, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(a.stdin).ReadString('\n') })
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("not confirmed; nothing was changed")
	}
	return nil
}

// interruptible lets Ctrl-C end a wait on a read, which no context can cancel.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}

// refuseEmpty keeps a script's unset variable from passing for a flag that was left out.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if flag.Changed && flag.Value.String() == flag.DefValue {
			return memory.Invalidf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

// parseFilter reads the value of --filter, which may be absent.
func parseFilter(source string) (memory.Filter, error) {
	if source == "" {
		return nil, nil
	}
	var filter memory.Filter
	if err := json.Unmarshal([]byte(source), &filter); err != nil || filter == nil {
		cause := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			cause = fmt.Sprintf(" (%v)", syntax)
		}
		return nil, fmt.Errorf(`--filter is not a JSON object%s: write it as in '{"metadata": {"topic": "travel"}}'`, cause)
	}
	return filter, nil
}

// parseMetadata reads the values of --meta. One that is JSON keeps its type,
// except with an exponent, which is how a hash such as 12e4567 would pass for a number.
func parseMetadata(pairs []string) (memory.Metadata, error) {
	var metadata memory.Metadata
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, fmt.Errorf("--meta %q is not KEY=VALUE", pair)
		}
		if _, repeated := metadata[key]; repeated {
			return nil, fmt.Errorf(`--meta gives %q twice: for a list, write %s='["a", "b"]'`, key, key)
		}
		if metadata == nil {
			metadata = memory.Metadata{}
		}
		metadata[key] = value
		var typed memory.Metadata
		if json.Valid([]byte(value)) && typed.UnmarshalJSON([]byte(`{"v":`+value+`}`)) == nil {
			if _, number := typed["v"].(json.Number); !number || !strings.ContainsAny(value, "eE") {
				metadata[key] = typed["v"]
			}
		}
	}
	return metadata, nil
}
