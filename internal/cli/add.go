package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/coding/transcript"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// addFlags holds the flags of add that are not fields of the request as they stand.
type addFlags struct {
	file, at, kind, expires string
	meta                    []string
	global, noWait          bool
}

func (a *app) addCommand() *cobra.Command {
	var req memory.AddRequest
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add [TEXT | --file FILE]",
		Short: "Remember a note, a conversation or an agent's run",
		Long: `Remember TEXT as a note, word for word, or the conversation in a file: a JSON
array or JSON Lines of chat messages, bare or under "messages". Send the same
conversation again and only what is new is stored. - is standard input.

With an LLM configured, facts are distilled from a conversation, and the command
waits for them.`,
		Example: `  loci add "Prices are stored in cents" --meta type=decision
  loci add --user ana --file chat.json --at 2023-05-22
  loci add --user ana "Ana lives in Porto" --supersedes 7c1e52aa
  loci add --type procedural --agent scout --run r1 --file run.json`,
		Args: wantArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "at", "type", "supersedes", "expires"); err != nil {
				return err
			}
			notices, err := a.fillAdd(ctx, &req, f, args)
			if err != nil {
				return err
			}
			req.Timezone = a.timezoneFor(req)
			scope, err := a.storingScope(ctx, f.global)
			if err != nil {
				return err
			}
			service, err := a.serviceFor(ctx, scope)
			if err != nil {
				return err
			}
			event, err := a.addInParts(ctx, service, req, inputName(f.file))
			if err != nil {
				return explainMiss(err, scope)
			}
			event.Notices = append(notices, event.Notices...)
			return a.reportAdd(event, req)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "file", "f", "", "conversation or run to read from `FILE`")
	flags.BoolVar(&req.Raw, "raw", false, "store the messages without distilling facts")
	flags.StringVar(&f.at, "at", "", "`TIME` when it was said, such as 2023-05-22 or 2023-05-22T14:30:00+08:00 (default now)")
	flags.StringArrayVar(&f.meta, "meta", nil, "metadata as `KEY=VALUE`, where a JSON value keeps its type; repeatable")
	flags.StringVar(&f.kind, "type", "", "`TYPE` of memory: procedural for an agent's run, or semantic or episodic")
	flags.StringSliceVar(&req.Supersedes, "supersedes", nil, "`ID` of a memory that this note replaces; repeatable")
	flags.BoolVar(&f.global, "global", false, "store for the user with no project, so that every project sees it")
	flags.StringArrayVar(&req.Categories, "category", nil, "category `NAME`; repeatable")
	flags.StringVar(&f.expires, "expires", "", "last `DATE` on which it is found")
	flags.BoolVar(&req.Pinned, "pin", false, "pin it, so that it leads every context")
	flags.BoolVar(&f.noWait, "no-wait", false, "leave extraction to a running server, or to loci jobs")
	flags.StringVar(&req.Guide.Instructions, "instructions", "", "`TEXT` that tells the LLM which facts to keep")
	flags.StringVar(&req.Prompt, "prompt", "", "`TEXT` that replaces loci's prompt for a procedure")
	completeWords(cmd, "type", "procedural", "semantic", "episodic")
	mustComplete(cmd, "supersedes", a.completeID)
	return cmd
}

// fillAdd completes a request from the flags and the input, and says what the input's reader left out.
func (a *app) fillAdd(ctx context.Context, req *memory.AddRequest, f addFlags, args []string) (notices []string, err error) {
	switch {
	case f.file == "" && len(args) == 0:
		return nil, errors.New(`nothing to add: give a note, as in loci add "TEXT", or a conversation with --file`)
	case f.file != "" && len(args) > 0:
		return nil, errors.New("give either a note or --file, not both")
	}
	if req.Type, err = parseType(f.kind); err != nil {
		return nil, err
	}
	if req.At, err = a.parseTime("--at", f.at); err != nil {
		return nil, err
	}
	if req.ExpiresOn, err = a.parseDay("--expires", f.expires); err != nil {
		return nil, err
	}
	if req.Metadata, err = parseMetadata(f.meta); err != nil {
		return nil, err
	}
	if req.Wait = memory.WaitAlways; f.noWait {
		req.Wait = memory.WaitNever
	}
	if f.file == "" {
		if req.Text, err = a.textArgument(ctx, args[0]); err == nil && strings.TrimSpace(req.Text) == "" {
			err = errors.New("the text is empty: give something to remember")
		}
		return nil, err
	}
	data, err := a.readInput(ctx, f.file)
	if err != nil {
		return nil, err
	}
	conversation, err := transcript.File(inputName(f.file), data, a.loaded.Zone, req.Type == memory.Procedural)
	req.Messages = conversation.Messages
	return conversation.Notices, err
}

// timezoneFor returns the zone to send with an add: none if it has an offset, which a named zone would override.
func (a *app) timezoneFor(req memory.AddRequest) string {
	hasOffset := func(t time.Time) bool { return t.Location() != time.UTC && t.Location() != a.loaded.Zone }
	if hasOffset(req.At) || slices.ContainsFunc(req.Messages, func(m memory.Message) bool { return hasOffset(m.At) }) {
		return ""
	}
	return a.timezone()
}

// parseType reads --type, with or without Mem0's suffix.
func parseType(value string) (memory.Type, error) {
	kind := memory.Type(strings.TrimSuffix(value, "_memory") + "_memory")
	if value == "" {
		return "", nil
	}
	if kind.Validate() != nil {
		return "", fmt.Errorf("unknown --type %q: use procedural, semantic or episodic; a label such as decision goes in --meta type=decision", value)
	}
	return kind, nil
}

// parseDay reads a flag's date, and writes it as the store does.
func (a *app) parseDay(flag, value string) (string, error) {
	at, err := a.parseTime(flag, value)
	if err != nil || at.IsZero() {
		return "", err
	}
	return at.Format(time.DateOnly), nil
}

// shownResults is how many memories an add lists; past that it only counts them.
const shownResults = 20

// reportAdd prints what an add did, and fails if facts that were waited for did not come.
func (a *app) reportAdd(event memory.Event, req memory.AddRequest) error {
	if a.json {
		if err := a.printJSON(wire.NewAdded(event)); err != nil {
			return err
		}
	} else {
		a.printAdd(event)
	}
	a.notices(event.Notices)
	cause := cmp.Or(event.Error, "it is still queued")
	switch {
	case event.Status == memory.Failed:
		return fmt.Errorf("the turns are stored and searchable, but extracting facts failed: %s; `loci jobs retry` tries again", cause)
	case event.Status != memory.Succeeded && req.Wait == memory.WaitAlways:
		return fmt.Errorf("the turns are stored and searchable, but extracting facts was put off: %s; `loci jobs drain` carries on", cause)
	case event.Outcome == memory.OutcomeIncomplete:
		a.notef("Note: the LLM's reply was cut off, so some facts may be missing. The turns are all stored.")
	}
	return nil
}

func (a *app) printAdd(event memory.Event) {
	if results := event.Results; len(event.Turns) == 0 && len(results) == 1 && results[0].Type != memory.Episodic {
		verb := "Added"
		if results[0].Action == memory.None {
			verb = "Already held as"
		}
		a.printf("%s %s: %s\n", verb, shortID(results[0].ID), clip(oneLine(results[0].Text), 100))
		return
	}
	turns, facts := event.Results, []memory.Result(nil)
	if len(event.Turns) > 0 {
		turns, facts = event.Turns, event.Results
	}
	a.printf("%s\n", tally("Added", turns, "turn", "turns"))
	if len(event.Turns) == 0 || event.Status != memory.Succeeded && len(facts) == 0 {
		return
	}
	a.printf("%s\n", tally("Extracted", facts, "fact", "facts"))
	var rows [][]string
	for _, fact := range facts[:min(len(facts), shownResults)] {
		rows = append(rows, []string{shortID(fact.ID), preview(fact.Text)})
	}
	a.printTable(nil, rows)
	if len(facts) > shownResults {
		a.printf("and %d more: see `loci list`\n", len(facts)-shownResults)
	}
}

// tally returns a line such as "Added 3 turns (2 already held)".
func tally(verb string, results []memory.Result, one, many string) string {
	held := 0
	for _, r := range results {
		if r.Action == memory.None {
			held++
		}
	}
	line := verb + " " + count(len(results)-held, one, many)
	if held > 0 {
		line += fmt.Sprintf(" (%d already held)", held)
	}
	return line
}
