package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
)

// postProcessor is how tokenizer.json says where the special tokens go.
type postProcessor struct {
	Type          string
	Single, Pair  []templateItem
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	Cls, Sep      [2]any
}

type templateItem struct{ SpecialToken, Sequence *templateName }

type templateName struct {
	ID   string
	Type int32 `json:"type_id"`
}

func (t *Tokenizer) compileTemplates(p *postProcessor) error {
	switch p.Type {
	case "TemplateProcessing":
		var singleErr, pairErr error
		t.Single, singleErr = p.slots(p.Single, "A")
		t.Pair, pairErr = p.slots(p.Pair, "AB")
		return cmp.Or(singleErr, pairErr)
	case "BertProcessing":
		cls, hasCls := p.Cls[1].(float64)
		sep, hasSep := p.Sep[1].(float64)
		if !hasCls || !hasSep {
			return errors.New("the tokenizer's post_processor lacks the ids of cls and sep")
		}
		t.Pair = []slot{{ID: int32(cls)}, {Text: 1}, {ID: int32(sep)}, {Text: 2, Type: 1}, {ID: int32(sep), Type: 1}}
		t.Single = t.Pair[:3]
		return nil
	}
	return fmt.Errorf("the tokenizer's post_processor %q is not supported", p.Type)
}

// slots compiles a template, which must name each of texts once, in order, among a few special tokens.
func (p *postProcessor) slots(template []templateItem, texts string) ([]slot, error) {
	var slots []slot
	named, count := "", 0
	for _, item := range template {
		if item.Sequence != nil {
			named, count = named+item.Sequence.ID, count+1
			slots = append(slots, slot{Text: count, Type: item.Sequence.Type})
		} else if item.SpecialToken != nil {
			for _, id := range p.SpecialTokens[item.SpecialToken.ID].IDs {
				slots = append(slots, slot{ID: id, Type: item.SpecialToken.Type})
			}
		}
	}
	if special := len(slots) - count; named != texts || count != len(texts) || special < 1 || special >= MinLimit {
		return nil, fmt.Errorf("the tokenizer's template must hold the texts %s and 1 to %d special tokens", texts, MinLimit-1)
	}
	return slots, nil
}

// MinLimit is the least limit on an input's tokens that always leaves room for text.
const MinLimit = 8
