package rank

// Signal numbers one term of the score.
type Signal int

// The signals of any memory.
const (
	Keywords     Signal = iota // BM25 of the best passage, over the best in the pool
	Coverage                   // the share of the query's terms that it holds, by rarity
	Meaning                    // the nearest passage's cosine, centred on the pool's mean, as a z-score over 4
	Typical                    // how near that passage is to the pool's mean
	SaidThen                   // said in, or soon after, a period that the query names
	AboutThen                  // speaks of that period, as by "last Friday"
	Latest                     // how late it was said, when the query asks how things stand now
	TimeAnswer                 // holds a time, and the query asks when
	NumberAnswer               // holds a number, and the query asks how many
	NameAnswer                 // holds a name, and the query asks who, where or which
	Mentions                   // mentions a speaker whom the query names
	Subject                    // a note that begins with a name in the query
	Length                     // in terms, on a log scale
	Bias                       // 1, to put turns and notes on one scale

	// The signals of a turn.

	Opening        // how far its first passage falls short of the nearest
	Passages       // their number, on a log scale
	WindowTerms    // coverage with two turns either side
	WideTerms      // and with six
	SessionTerms   // its session's BM25, over the best
	SessionMeaning // its session's best meaning
	QuestionTerms  // of the question that it answers
	QuestionMeaning
	HeardTerms // of the last thing that another said
	EchoTerms  // coverage by the terms that it only repeats from that
	ReplyTerms // of the next thing that another said
	ReplyMeaning
	SaidBeforeTerms // of its speaker's turn before
	SaidBeforeMeaning
	SaidAfterTerms // of its speaker's turn after
	NamedSpeaker   // spoken by the one speaker whom the query names
	FirstNamed     // or by the first of several
	Novelty        // the share of its terms that no earlier memory has
	NovelTerms     // their number, on a log scale
	SpeaksOfSelf
	Past
	Timed
	Names
	Asking
	EndsAsking
	Early              // in its session
	AssistantSpoke     // and the query is about the user
	AssistantVerbose   // and the assistant writes far more than the user
	AssistantAsked     // and the query asks what the assistant said
	AssistantOverview  // and the query asks for a summary
	Instruction        // gives a standing instruction
	InstructionApplies // and the query is a request
	PreferenceApplies  // states a preference, and the query is a request
	Crowded            // how many better turns share its session
	FactTerms          // how much better its best fact matches
	FactGain           // the same by keywords and meaning, if it does
	Barren             // a model found no fact in it

	Signals // counts them
)

var signalNames = [Signals]string{
	Keywords: "keywords", Coverage: "coverage", Meaning: "meaning", Typical: "typical",
	SaidThen: "said_then", AboutThen: "about_then", Latest: "latest", TimeAnswer: "time_answer",
	NumberAnswer: "number_answer", NameAnswer: "name_answer", Mentions: "mentions", Subject: "subject",
	Length: "length", Bias: "bias", Opening: "opening", Passages: "passages",
	WindowTerms: "window_terms", WideTerms: "wide_terms", SessionTerms: "session_terms", SessionMeaning: "session_meaning",
	QuestionTerms: "question_terms", QuestionMeaning: "question_meaning", HeardTerms: "heard_terms", EchoTerms: "echo_terms",
	ReplyTerms: "reply_terms", ReplyMeaning: "reply_meaning", SaidBeforeTerms: "said_before_terms", SaidBeforeMeaning: "said_before_meaning",
	SaidAfterTerms: "said_after_terms", NamedSpeaker: "named_speaker", FirstNamed: "first_named", Novelty: "novelty",
	NovelTerms: "novel_terms", SpeaksOfSelf: "first_person", Past: "past", Timed: "time_phrase",
	Names: "names", Asking: "asks", EndsAsking: "ends_asking", Early: "early",
	AssistantSpoke: "assistant", AssistantVerbose: "verbose_assistant", AssistantAsked: "assistant_asked_for", AssistantOverview: "assistant_in_overview",
	Instruction: "instruction", InstructionApplies: "instruction_applies", PreferenceApplies: "preference_applies", Crowded: "crowded",
	FactTerms: "fact_terms", FactGain: "fact_gain", Barren: "no_fact",
}

func (s Signal) String() string { return signalNames[s] }

// Values holds a number for each signal.
type Values [Signals]float32
