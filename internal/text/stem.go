package text

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

const stopWords = "a about above after again against all also am an and any are as at be because been before being below " +
	"between both but by can cannot could did do does doing down during each few for from further had has have having he her here " +
	"hers herself him himself his how i if in into is it its itself just me might more most must my myself no nor not of off on " +
	"once only or other our ours ourselves out over own same shall she should so some such than that the their theirs them " +
	"themselves then there these they this those through to too under until up us very was we were what when where which while " +
	"who whom whose why will with would you your yours yourself yourselves"

// irregularForms lists a base form and then the forms that no suffix rule reaches. Forms that
// are as often another word (rose, ground, bit, lay, wound) are left out.
const irregularForms = "arise arose arisen,awake awoke awoken,beat beaten,become became,begin began begun,bend bent,bite bitten," +
	"bleed bled,blow blew blown,break broke broken,breed bred,bring brought,build built,burn burnt,buy bought,catch caught," +
	"choose chose chosen,come came,creep crept,deal dealt,dig dug,draw drew drawn,dream dreamt,drink drank drunk," +
	"drive drove driven,eat ate eaten,fall fell fallen,feed fed,feel felt,fight fought,find found,flee fled,fly flew flown," +
	"forbid forbade forbidden,forget forgot forgotten,forgive forgave forgiven,freeze froze frozen,get got gotten," +
	"give gave given,go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,kneel knelt," +
	"know knew known,lead led,leap leapt,learn learnt,leave left,lend lent,lose lost,make made,mean meant,meet met," +
	"overcome overcame,pay paid,rebuild rebuilt,rewrite rewrote rewritten,ride rode ridden,ring rang rung,rise risen,run ran," +
	"say said,see saw seen,seek sought,sell sold,send sent,sew sewn,shake shook shaken,shine shone,shoot shot,show shown," +
	"shrink shrank shrunk,sing sang sung,sink sank sunk,sit sat,sleep slept,slide slid,speak spoke spoken,spend spent," +
	"spin spun,stand stood,steal stole stolen,stick stuck,sting stung,strike struck,swear swore sworn,sweep swept," +
	"swim swam swum,swing swung,take took taken,teach taught,tear tore torn,tell told,think thought,throw threw thrown," +
	"undergo underwent undergone,understand understood,wake woke woken,wear wore worn,weave wove woven,weep wept,win won," +
	"withdraw withdrew withdrawn,write wrote written,child children,grandchild grandchildren,man men,woman women," +
	"person people,foot feet,tooth teeth,goose geese,mouse mice,wife wives,knife knives,wolf wolves,shelf shelves," +
	"half halves,loaf loaves,calf calves,scarf scarves,thief thieves,criterion criteria,index indices,analysis analyses," +
	"bus buses,favorite favourite favourites,color colour colours,neighbor neighbour neighbours,theater theatre theatres," +
	"center centre centres,flavor flavour flavours,gray grey,mom mum,jewelry jewellery"

// baseForms maps an irregular form to its base, and a stop word to "".
var baseForms = sync.OnceValue(func() map[string]string {
	forms := make(map[string]string, 400)
	for word := range strings.SplitSeq(stopWords, " ") {
		forms[word] = ""
	}
	for group := range strings.SplitSeq(irregularForms, ",") {
		base, rest, _ := strings.Cut(group, " ")
		for form := range strings.SplitSeq(rest, " ") {
			forms[form] = base
		}
	}
	return forms
})

type stemEntry struct {
	word, term string
	stop       bool
}

// The stemmer costs twenty times a look-up and words repeat, so answers are kept in a fixed, lock-free table.
var (
	stemCache [1 << 15]atomic.Pointer[stemEntry]
	stemSeed  = maphash.MakeSeed()
)

// stem returns the term for one word, and whether it is a stop word.
func stem(word string) (term string, stop bool) {
	if hasByte(word, isDigit) {
		return strings.ToLower(word), false
	}
	slot := &stemCache[maphash.String(stemSeed, word)%uint64(len(stemCache))]
	if e := slot.Load(); e != nil && e.word == word {
		return e.term, e.stop
	}
	e := &stemEntry{word: strings.Clone(word)}
	e.term = strings.ToLower(e.word)
	if base, listed := baseForms()[e.term]; listed && base == "" {
		e.stop = true
	} else if skip(e.term, 0, isLower) == len(e.term) {
		if listed {
			e.term = base
		}
		env := snowballstem.NewEnv(e.term)
		english.Stem(env)
		e.term = env.Current()
	}
	slot.Store(e)
	return e.term, e.stop
}
