package rank

var withVectors = Model{
	Weights: Weights{
		Turn: Values{
			Keywords: 2, WindowTerms: 1.2, SessionTerms: 1, Meaning: 2.5, SessionMeaning: 1.3, ReplyMeaning: 0.7, QuestionTerms: 0.9, QuestionMeaning: 0.8,
			NamedSpeaker: 2.4, SaidThen: 3.4, TimeAnswer: 1, Novelty: 1.1, SpeaksOfSelf: 0.3, Early: 0.5, EndsAsking: -0.3, AssistantVerbose: -1.5, AssistantSpoke: -0.4, FactGain: 2,
		},
		Note: Values{Keywords: 3, Coverage: 1.2, Meaning: 4, SaidThen: 3.4, AboutThen: 1, TimeAnswer: 1, Mentions: 2.4, Bias: 0.8},
	},
	Calibration: Clues{clueBias: -4, clueCosine: 7, clueCover: 2, clueBehind: -1},
}

var keywordsAlone = Model{Weights: withVectors.Weights, Calibration: Clues{clueBias: -3, clueCover: 5, clueTerms: 2, clueBehind: -1}}
