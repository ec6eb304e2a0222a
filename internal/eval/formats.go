package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/chat"
	"github.com/loci/loci/memory"
)

// locomoKinds names the categories that are scored. The fifth names the wrong speaker on purpose.
var locomoKinds = map[int]string{1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

func parseLoCoMo(data []byte) ([]Conversation, error) {
	var samples []struct {
		ID           string                        `json:"sample_id"`
		Conversation map[string]json.RawMessage    `json:"conversation"`
		Observation  map[string]map[string][][]any `json:"observation"`
		QA           []struct {
			Question         string
			Answer, Evidence any
			Category         int
		}
	}
	if err := json.Unmarshal(data, &samples); err != nil {
		return nil, err
	}
	all := make([]Conversation, len(samples))
	for i, sample := range samples {
		c, ids := &all[i], map[string]bool{}
		c.Name = sample.ID
		for n := 1; sample.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
			session := fmt.Sprint("session_", n)
			turns, at, err := locomoSession(sample.Conversation[session], sample.Conversation[session+"_date_time"])
			if err != nil {
				return nil, fmt.Errorf("%s of %s: %w", session, sample.ID, err)
			}
			for _, turn := range turns {
				c.Turns, ids[turn.ID] = append(c.Turns, turn), true
			}
			bySpeaker := sample.Observation[session+"_observation"]
			for _, speaker := range slices.Sorted(maps.Keys(bySpeaker)) {
				for _, entry := range bySpeaker[speaker] {
					if parts := leaves(entry); len(parts) > 1 {
						c.Facts = append(c.Facts, Statement{Text: parts[0], Sources: known(locomoIDs(parts[1:]), ids), At: at})
					}
				}
			}
		}
		for _, qa := range sample.QA {
			evidence := known(locomoIDs(leaves(qa.Evidence)), ids)
			if kind := locomoKinds[qa.Category]; kind != "" && len(evidence) > 0 {
				c.Questions = append(c.Questions, Question{qa.Question, kind, strings.Join(leaves(qa.Answer), " "), evidence})
			}
		}
	}
	return all, nil
}

// locomoIDs splits entries such as "D8:6; D9:17".
func locomoIDs(entries []string) []string {
	return strings.FieldsFunc(strings.Join(entries, " "), func(r rune) bool { return strings.ContainsRune(" ,;", r) })
}

func locomoSession(messages, date json.RawMessage) (turns []Turn, at time.Time, err error) {
	var written string
	if err := json.Unmarshal(date, &written); err != nil {
		return nil, at, fmt.Errorf("its date is missing or not text: %w", err)
	}
	if at, err = time.Parse("3:04 pm on 2 January, 2006", written); err != nil {
		return nil, at, err
	}
	var said []struct {
		Speaker, Text string
		ID            string `json:"dia_id"`
		Caption       string `json:"blip_caption"`
	}
	if err := json.Unmarshal(messages, &said); err != nil {
		return nil, at, err
	}
	for _, m := range said {
		if m.Caption != "" {
			m.Text += " [image: " + m.Caption + "]"
		}
		turns = append(turns, Turn{m.ID, memory.Message{Role: memory.RoleUser, Name: m.Speaker, Content: m.Text, At: at}})
	}
	return turns, at, nil
}

const beamQuestions = "probing_questions.json"

func parseBEAM(file string, data []byte) ([]Conversation, error) {
	var batches []struct {
		Turns [][]struct {
			ID            json.Number
			Role, Content string
			Anchor        string `json:"time_anchor"`
		}
	}
	if err := json.Unmarshal(data, &batches); err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	c, ids := Conversation{Name: filepath.Base(folder)}, map[string]bool{}
	var at time.Time
	for _, batch := range batches {
		for _, m := range slices.Concat(batch.Turns...) {
			if anchor, err := time.Parse("January-2-2006", m.Anchor); err == nil {
				at = anchor
			}
			content, _, _ := strings.Cut(m.Content, "->->") // a mark that the generator left
			c.Turns = append(c.Turns, Turn{m.ID.String(), memory.Message{Role: m.Role, Content: strings.TrimSpace(content), At: at}})
			ids[m.ID.String()] = true
		}
	}

	questionsFile := filepath.Join(folder, "probing_questions", beamQuestions)
	if data, err = readJSON(questionsFile); err != nil {
		return nil, err
	}
	var byKind map[string][]struct {
		Question string
		Sources  any `json:"source_chat_ids"`
	}
	if err := json.Unmarshal(data, &byKind); err != nil {
		return nil, located(questionsFile, data, err)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		for _, q := range byKind[kind] {
			if evidence := known(leaves(q.Sources), ids); len(evidence) > 0 || kind == "abstention" {
				c.Questions = append(c.Questions, Question{Text: q.Question, Kind: kind, Evidence: evidence})
			}
		}
	}
	return []Conversation{c}, nil
}

func parsePlain(data []byte) ([]Conversation, error) {
	type entry struct {
		ID, Timestamp             any
		Role, Name, Content, Text string
	}
	var sets []struct {
		Name            string
		Messages, Notes []entry
		Questions       []struct {
			Question, Kind string
			Evidence       any
		}
	}
	if err := json.Unmarshal(data, &sets); err != nil {
		return nil, err
	}
	all := make([]Conversation, len(sets))
	for i, set := range sets {
		c, ids := &all[i], map[string]bool{}
		c.Name = set.Name
		for n, e := range slices.Concat(set.Messages, set.Notes) {
			id, content := strings.Join(leaves(e.ID), " "), cmp.Or(e.Content, e.Text)
			if ids[id] {
				return nil, fmt.Errorf("the id %q is used twice", id)
			}
			ids[id] = id != ""
			at, err := chat.Time(e.Timestamp, time.UTC)
			if err != nil {
				return nil, fmt.Errorf("entry %d: %w", n+1, err)
			}
			if n < len(set.Messages) {
				c.Turns = append(c.Turns, Turn{id, memory.Message{Role: cmp.Or(e.Role, memory.RoleUser), Name: e.Name, Content: content, At: at}})
			} else {
				c.Notes = append(c.Notes, Statement{content, []string{id}, at})
			}
		}
		for _, q := range set.Questions {
			evidence := leaves(q.Evidence)
			if at := slices.IndexFunc(evidence, func(id string) bool { return !ids[id] }); at >= 0 {
				return nil, fmt.Errorf("the question %q cites %q, which no message or note has as its id", q.Question, evidence[at])
			}
			c.Questions = append(c.Questions, Question{Text: q.Question, Kind: cmp.Or(q.Kind, "question"), Evidence: known(evidence, ids)})
		}
	}
	return all, nil
}
