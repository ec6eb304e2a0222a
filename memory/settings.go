package memory

// Values of [Settings.KeepTurns] besides a number of days, such as "30d".
const (
	KeepForever        = "forever"
	KeepUntilExtracted = "until_extracted"
)

// Settings belong to a tenant. The zero value holds the defaults.
type Settings struct {
	Guide
	// KeepTurns says how long turns stay after they are stored; their facts remain.
	KeepTurns string `json:"keep_turns,omitempty"`
	// WaitForFacts makes adds wait for extraction unless they say otherwise.
	WaitForFacts bool `json:"wait_for_facts,omitempty"`
	// KeepSecrets turns off the masking of credentials.
	KeepSecrets bool `json:"keep_secrets,omitempty"`
	// Extra holds Mem0 project fields that loci reads back but does not act on.
	Extra Metadata `json:"extra,omitempty"`
}

// SettingsPatch changes the settings that are not nil.
type SettingsPatch struct {
	Instructions      *string
	AgentInstructions *string
	Includes          *string
	Excludes          *string
	Categories        *[]Category // empty restores the defaults
	Roles             *string
	KeepTurns         *string
	WaitForFacts      *bool
	KeepSecrets       *bool
	Extra             Metadata // merged by top-level key
}
