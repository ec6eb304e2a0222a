package memory

// Limits. A request past one is refused whole.
const (
	MaxTextBytes     = 2 << 20  // one message or memory
	MaxRequestBytes  = 32 << 20 // all the text of one add, and one HTTP body
	MaxMessages      = 10_000   // in one add
	MaxRunMessages   = 100_000  // in one agent's run
	MaxMetadataBytes = 64 << 10 // as JSON
	MaxMetadataDepth = 32
	MaxGuideBytes    = 64 << 10 // instructions and categories for extraction
	MaxIDBytes       = 256      // a tenant, user, agent, app or run id; a speaker's name
	MaxQueryBytes    = 256 << 10
	MaxResults       = 1000 // of one search
	MaxPageSize      = 1000
	MaxBatch         = 1000 // memories in one batch update or delete

	maxPage = 1_000_000_000
)

// Defaults for the fields of requests that are left at zero.
const (
	DefaultResults       = 10
	DefaultThreshold     = 0.1
	DefaultPageSize      = 100
	DefaultContextTokens = 1000
)
