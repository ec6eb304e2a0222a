package wire

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/loci/loci/memory"
)

// OrgID stands wherever Mem0 names an organisation.
const OrgID = "local"

// Categories is a list of plain names and {name: description} objects.
type Categories []memory.Category

// MarshalJSON writes each category in the form that it was given.
func (c Categories) MarshalJSON() ([]byte, error) {
	if c == nil {
		return []byte("null"), nil
	}
	return Marshal(convert(c, func(category memory.Category) any {
		if category.Description == "" {
			return category.Name
		}
		return map[string]string{category.Name: category.Description}
	}))
}

// UnmarshalJSON also takes {"name": …, "description": …}, and one object in place of the list.
func (c *Categories) UnmarshalJSON(data []byte) error {
	items := []json.RawMessage{data}
	switch data[0] {
	case 'n':
		return nil
	case '[':
		items = nil
		if err := json.Unmarshal(data, &items); err != nil {
			return err
		}
	}
	*c = Categories{}
	for _, item := range items {
		var name string
		var described map[string]string
		if json.Unmarshal(item, &name) == nil {
			*c = append(*c, memory.Category{Name: name})
			continue
		}
		if json.Unmarshal(item, &described) != nil {
			return memory.Invalidf(`custom_categories must be a list of names or of {"name of a category": "its description"}`)
		}
		if description, ok := described["description"]; ok && len(described) == 2 && described["name"] != "" {
			*c = append(*c, memory.Category{Name: described["name"], Description: description})
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(described)) {
			*c = append(*c, memory.Category{Name: name, Description: described[name]})
		}
	}
	return nil
}

// Guide steers the extraction of one add; what it leaves out comes from the tenant's settings.
type Guide struct {
	Instructions      string     `json:"custom_instructions,omitempty"`
	AgentInstructions string     `json:"agent_custom_instructions,omitempty"`
	Includes          string     `json:"includes,omitempty" jsonschema:"Topics to keep."`
	Excludes          string     `json:"excludes,omitempty" jsonschema:"Topics to skip."`
	CustomCategories  Categories `json:"custom_categories,omitempty"`
	Roles             string     `json:"roles,omitempty" jsonschema:"Whose words facts are drawn from: user, or both."`
}

func newGuide(g memory.Guide) Guide {
	return Guide{g.Instructions, g.AgentInstructions, g.Includes, g.Excludes, g.Categories, g.Roles}
}

func (w Guide) value() memory.Guide {
	return memory.Guide{
		Instructions: w.Instructions, AgentInstructions: w.AgentInstructions, Includes: w.Includes, Excludes: w.Excludes,
		Categories: orNil(w.CustomCategories), Roles: w.Roles,
	}
}

// Inert holds the fields of a Mem0 project that loci reads back but does not act on.
type Inert struct {
	Name              any `json:"name,omitempty"`
	Description       any `json:"description,omitempty"`
	Multilingual      any `json:"multilingual,omitempty"`
	Decay             any `json:"decay,omitempty"`
	MemoryDepth       any `json:"memory_depth,omitempty"`
	Version           any `json:"version,omitempty"`
	EnableGraph       any `json:"enable_graph,omitempty"`
	ExpirationDate    any `json:"expiration_date,omitempty"`
	UsecaseSetting    any `json:"usecase_setting,omitempty"`
	RetrievalCriteria any `json:"retrieval_criteria,omitempty"`
}

func (i *Inert) fields() map[string]*any {
	return map[string]*any{
		"name": &i.Name, "description": &i.Description, "multilingual": &i.Multilingual, "decay": &i.Decay,
		"memory_depth": &i.MemoryDepth, "version": &i.Version, "enable_graph": &i.EnableGraph, "expiration_date": &i.ExpirationDate,
		"usecase_setting": &i.UsecaseSetting, "retrieval_criteria": &i.RetrievalCriteria,
	}
}

// Notices says which of the fields that are set ask for something that will not happen.
func (i Inert) Notices() (notices []string) {
	fields := i.fields()
	for _, name := range []string{"decay", "memory_depth", "enable_graph", "expiration_date", "usecase_setting", "retrieval_criteria"} {
		if value := *fields[name]; value != nil && value != false {
			notices = append(notices, name+" is saved, but has no effect in loci.")
		}
	}
	return notices
}

// Settings is a tenant's settings, in the shape of a Mem0 project.
type Settings struct {
	ProjectID string `json:"project_id,omitempty"`
	Inert
	Instructions      *string         `json:"custom_instructions"`
	AgentInstructions *string         `json:"agent_custom_instructions"`
	Includes          *string         `json:"inclusion_prompt"`
	Excludes          *string         `json:"exclusion_prompt"`
	Categories        Categories      `json:"custom_categories"`
	Roles             string          `json:"roles,omitempty"`
	KeepTurns         string          `json:"keep_turns,omitempty"`
	WaitForFacts      bool            `json:"wait_for_facts"`
	KeepSecrets       bool            `json:"keep_secrets"`
	Extra             memory.Metadata `json:"extra,omitempty"`
	Members           []string        `json:"members" jsonschema:"Always empty: loci has keys, not accounts."`
}

// NewSettings returns s for a reply.
func NewSettings(s memory.Settings) Settings {
	w := Settings{
		Instructions: orNull(s.Instructions), AgentInstructions: orNull(s.AgentInstructions), Includes: orNull(s.Includes),
		Excludes: orNull(s.Excludes), Categories: orNil(s.Categories), Roles: s.Roles, KeepTurns: s.KeepTurns,
		WaitForFacts: s.WaitForFacts, KeepSecrets: s.KeepSecrets, Extra: s.Extra, Members: []string{},
	}
	for name, field := range w.fields() {
		*field = s.Extra[name]
	}
	return w
}

// Value returns the settings.
func (w Settings) Value() memory.Settings {
	guide := Guide{orZero(w.Instructions), orZero(w.AgentInstructions), orZero(w.Includes), orZero(w.Excludes), w.Categories, w.Roles}
	return memory.Settings{Guide: guide.value(), KeepTurns: w.KeepTurns, WaitForFacts: w.WaitForFacts, KeepSecrets: w.KeepSecrets, Extra: w.Extra}
}

// SettingsPatch changes the settings that are neither absent nor null.
type SettingsPatch struct {
	Instructions      *string     `json:"custom_instructions,omitempty" jsonschema:"Guidance for extraction; an empty string clears it."`
	AgentInstructions *string     `json:"agent_custom_instructions,omitempty"`
	Includes          *string     `json:"inclusion_prompt,omitempty" jsonschema:"Topics to keep."`
	Excludes          *string     `json:"exclusion_prompt,omitempty" jsonschema:"Topics to skip."`
	Categories        *Categories `json:"custom_categories,omitempty" jsonschema:"An empty list restores the defaults."`
	Roles             *string     `json:"roles,omitempty" jsonschema:"Whose words facts are drawn from: user, or both."`
	KeepTurns         *string     `json:"keep_turns,omitempty" jsonschema:"forever, until_extracted, or a number of days such as 30d."`
	WaitForFacts      *bool       `json:"wait_for_facts,omitempty" jsonschema:"Makes adds wait for extraction unless they say otherwise."`
	KeepSecrets       *bool       `json:"keep_secrets,omitempty" jsonschema:"Turns off the masking of credentials."`
	Inert
	Extra memory.Metadata `json:"extra,omitempty" jsonschema:"Anything else to read back; merged by top-level key."`
}

// NewSettingsPatch returns p for sending.
func NewSettingsPatch(p memory.SettingsPatch) SettingsPatch {
	w := SettingsPatch{
		Instructions: p.Instructions, AgentInstructions: p.AgentInstructions, Includes: p.Includes, Excludes: p.Excludes,
		Roles: p.Roles, KeepTurns: p.KeepTurns, WaitForFacts: p.WaitForFacts, KeepSecrets: p.KeepSecrets, Extra: p.Extra,
	}
	if p.Categories != nil {
		w.Categories = new(Categories(orEmpty(*p.Categories)))
	}
	return w
}

// Request returns the patch.
func (w SettingsPatch) Request() memory.SettingsPatch {
	extra := memory.Metadata{}
	maps.Copy(extra, w.Extra)
	for name, field := range w.fields() {
		if *field != nil {
			extra[name] = *field
		}
	}
	p := memory.SettingsPatch{
		Instructions: w.Instructions, AgentInstructions: w.AgentInstructions, Includes: w.Includes, Excludes: w.Excludes,
		Categories: (*[]memory.Category)(w.Categories), Roles: w.Roles, KeepTurns: w.KeepTurns, WaitForFacts: w.WaitForFacts, KeepSecrets: w.KeepSecrets,
	}
	if len(extra) > 0 {
		p.Extra = extra
	}
	return p
}
