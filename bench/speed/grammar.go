package main

import (
	"math"
	"math/rand/v2"
	"strings"
)

// grammar is a language made of patterns. In a pattern a digit stands for a word
// of that list, and @ for one of thousands of names, of which a few are common.
type grammar struct {
	statements, questions []string
	words                 [][]string
	syllables             []string
}

func (g grammar) statement(random *rand.Rand) string { return g.fill(random, g.statements) }
func (g grammar) question(random *rand.Rand) string  { return g.fill(random, g.questions) }

func (g grammar) fill(random *rand.Rand, patterns []string) string {
	var sentence strings.Builder
	for _, r := range pick(random, patterns) {
		switch {
		case r >= '0' && r <= '9':
			sentence.WriteString(pick(random, g.words[r-'0']))
		case r == '@':
			base := len(g.syllables)
			for n := int(math.Pow(float64(base), 1+2*random.Float64())); n > 0; n /= base {
				sentence.WriteString(g.syllables[n%base])
			}
		default:
			sentence.WriteRune(r)
		}
	}
	return sentence.String()
}

func list(items string) []string { return strings.Split(items, "|") }

var english = grammar{
	statements: list("I want to 1 the 3 2 with @ 4.|My 0 had to 1 a 2 4, and it was really 3.|We talked about the 2 near @, which is too 3 for my 0." +
		"|It helps to 1 the 2 before you 1 the 2.|That 2 from @ sounds 3!|Our 0 @ would never 1 a 3 2.|I finally got to 1 my 2 4." +
		"|If the 2 is still 3, ask your 0 to 1 it."),
	questions: list("When did my 0 1 the 2?|Why does @ want to 1 a 3 2?|What did the 0 say about the 2 4?|Who helped @ 1 the 2?"),
	words: [][]string{
		list("sister|brother|mother|father|neighbour|manager|doctor|teacher|landlord|cousin|partner|coach|dentist|colleague|daughter|son|client|friend|niece|lawyer"),
		list("repair|paint|sell|buy|borrow|cancel|book|review|clean|move|design|test|replace|return|visit|plan|share|measure|order|deliver|insure|rent|" +
			"photograph|finish|upgrade|inspect|donate|pack|print|translate|record|organise|rebuild|decorate|hide|find|describe|compare|choose|explain"),
		list("kitchen|bicycle|garden|piano|contract|database|passport|wedding|recipe|novel|camera|laptop|ferry|apartment|budget|concert|puppy|thesis|" +
			"invoice|website|marathon|museum|tent|guitar|sofa|roof|harvest|podcast|painting|workshop|mortgage|clinic|festival|bakery|server|schedule|" +
			"jacket|telescope|aquarium|library|ticket|lesson|interview|vaccine|orchard|canoe|poem|studio|printer|balcony|engine|quilt|survey|trophy|" +
			"diary|helmet|cabin|mural|pension|spreadsheet|violin|greenhouse|necklace|tournament|documentary|suitcase|fence|oven|scholarship|charity"),
		list("old|expensive|quiet|broken|beautiful|slow|tiny|noisy|cheap|heavy|bright|strange|popular|fragile|modern|crowded|simple|risky|warm|late|" +
			"useful|boring|elegant|rusty|famous|awkward|cosy|urgent|colourful|reliable"),
		list("yesterday|last week|on Friday|in May|after work|this morning|last summer|two years ago|at the weekend|before dinner|again|at home|in town|for fun"),
	},
	syllables: list("an|bel|cor|da|el|fin|gar|ha|is|jo|ka|lin|mar|no|os|per|ri|sa|ton|ur|vi|wen|ya|zo"),
}

var chinese = grammar{
	statements: list("我想4和@一起1那个3的2。|我的04不得不12，真的很3。|我们聊到了@的2，0觉得太3了。|最好先12，然后再12。|@的2听起来很3！|我4终于可以1自己的2了。"),
	questions:  list("我的0是什么时候12的？|@为什么想13的2？|04对2说了什么？|是谁帮@12的？"),
	words: [][]string{
		list("姐姐|哥哥|妈妈|爸爸|邻居|经理|医生|老师|房东|表弟|教练|同事|女儿|儿子|客户|朋友|律师|同学"),
		list("修理|出售|购买|借用|取消|预订|检查|打扫|搬走|设计|测试|更换|退还|参观|计划|分享|测量|整理|租下|拍摄|完成|升级|捐赠|翻译|装饰|寻找|比较|选择"),
		list("厨房|自行车|花园|钢琴|合同|数据库|护照|婚礼|菜谱|小说|相机|电脑|公寓|预算|音乐会|小狗|论文|发票|网站|博物馆|帐篷|吉他|沙发|屋顶|油画|" +
			"诊所|面包店|服务器|日程|外套|望远镜|鱼缸|图书馆|车票|课程|果园|诗集|工作室|打印机|阳台|日记|头盔|项链|纪录片|行李箱|烤箱|茶具|书法"),
		list("陈旧|昂贵|安静|漂亮|缓慢|吵闹|便宜|沉重|明亮|奇怪|流行|现代|拥挤|简单|温暖|实用|无聊|优雅|有名|舒适|可靠"),
		list("昨天|上周|周五|五月|下班后|今天早上|去年夏天|两年前|周末|晚饭前|在家|最近"),
	},
	syllables: list("王|李|张|刘|陈|杨|明|华|芳|伟|静|强|磊|洋|艳|勇|杰|娟|涛|霞|平|刚|兰|宇"),
}
