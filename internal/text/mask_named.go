package text

import (
	"strings"
	"unicode/utf8"
)

// secrecy is what a name says of its value.
type secrecy int

const (
	notSecret secrecy = iota
	tokenName         // also an everyday word, so the value must look generated
	keyName           // any value that is not prose
	passwordName
)

// nameSecrecy classifies a field or variable, such as db_password, apiKey or X-Auth-Token, by how its name ends.
func nameSecrecy(name string) secrecy {
	var letters [32]byte
	n := len(letters)
	for i := len(name) - 1; i >= 0 && n > 0; i-- {
		if isLetter(name[i]) {
			n--
			letters[n] = name[i] | 0x20
		}
	}
	flat := string(letters[n:])
	endsIn := func(list string) bool {
		for ending := range strings.SplitSeq(list, " ") {
			if strings.HasSuffix(flat, ending) {
				return true
			}
		}
		return false
	}
	switch {
	case endsIn("password passwords passwd passphrase passcode dbpass smtppass userpass"), strings.HasSuffix(name, "_PASS"), containsAny(name, "密码 密碼 口令"):
		return passwordName
	case endsIn("pwd") && name != "PWD" && name != "OLDPWD":
		return passwordName
	case endsIn("apikey apikeys secretkey accesskey privatekey accountkey signingkey encryptionkey masterkey appkey llmkey modelkey clientsecret appsecret apisecret jwtsecret " +
		"accesstoken authtoken apitoken refreshtoken"), containsAny(name, "密钥 秘钥 令牌"):
		return keyName
	case endsIn("pagetoken nexttoken continuationtoken synctoken idempotencytoken"):
		return notSecret
	case endsIn("secret") && flat != "secret":
		return keyName
	case endsIn("token secret secrets credential credentials authorization"):
		return tokenName
	}
	return notSecret
}

// isSecretLiteral judges a value whose whole extent is known: it is quoted, or a string in JSON.
func isSecretLiteral(key secrecy, v string) bool {
	if isPlaceholder(v) || strings.Contains(v, Redacted) {
		return false
	}
	spaced := strings.ContainsAny(v, " \n") || HasCJK(v)
	switch key {
	case passwordName:
		// A form's label or error message is no password.
		return !spaced || !containsAny(lowerASCII(v), "password required invalid must 密码 请") && len(v) <= 100
	case keyName:
		return !spaced && len(v) >= 4 && !isConstantName(v) && !isPath(v)
	}
	if scheme, credentials, found := strings.Cut(v, " "); found && among(scheme, "Basic Bearer Token") {
		return !isPlaceholder(credentials) && !strings.Contains(credentials, " ")
	}
	return !spaced && !isPath(v) && !isConstantName(v) && (len(v) >= 6 && hasByte(v, isDigit) && hasByte(v, isLetter) || len(v) >= 12)
}

// isConstantName spots the name of an environment variable.
func isConstantName(v string) bool {
	return strings.Contains(v, "_") && skip(v, 0, func(c byte) bool { return isUpper(c) || c == '_' }) == len(v)
}

func isPath(v string) bool {
	c := cursor{s: v}
	return c.text("./ ../ ~/ /home/ /etc/ /run/ /var/ /tmp/ /usr/ /Users/ http:// https://")
}

// namedSecret finds the value that the word s[start:end] introduces, if it ends a secret's name.
func namedSecret(s string, start, end int) Span {
	word := s[start:end]
	if len(word) < 3 {
		return Span{}
	}
	// The last three letters rule out nearly every word.
	switch string([]byte{s[end-3] | 0x20, s[end-2] | 0x20, s[end-1] | 0x20}) {
	case "rer", "sic":
		return headerSecret(s, start, end)
	case "ord", "swd", "pwd", "ase", "ode", "ass", "key", "ret", "ken", "ion", "ial", "als":
	default:
		return Span{}
	}
	if strings.EqualFold(word, "token") && strings.Contains(lowerASCII(s[max(0, start-20):start]), "authorization") {
		return headerSecret(s, start, end)
	}
	from := start
	for from > 0 && start-from < 40 && isKeyByte(s[from-1]) {
		from--
	}
	name := s[from:end]
	key := nameSecrecy(name)
	if key == notSecret && strings.EqualFold(word, "key") && at(s, from-1) == ' ' {
		key = nameSecrecy(s[max(0, from-10):end]) // "API key", "secret key"
	}
	if key == notSecret {
		if strings.EqualFold(name, "key") && (at(s, from-1) == '?' || at(s, from-1) == '&') {
			key = tokenName
		} else {
			return Span{}
		}
	}
	c := cursor{s, end}
	c.text(`\" " ' ** ` + "`")
	c.text("]")
	switch operator := c.pick(":= => == :: = : ："); {
	case operator == 2 || operator == 3:
		return Span{}
	case operator >= 0:
		c.text("**")
		return assignedSecret(s, name, key, end, c.i)
	case strings.HasPrefix(name, "--") && at(s, end) == ' ' && at(s, end+1) != '-':
		return statedSecret(s, key, end, false)
	}
	c = cursor{s, end}
	if c.text("是 为") {
		return statedSecret(s, key, c.i, true)
	}
	// "password for the staging database is …", "changed my password to …"
	owned := endsWithWord(lowerASCII(s[max(0, from-12):from]), "my our wifi root admin")
	if c.word("for to of on") {
		if value := statedSecret(s, key, c.i, false); value.End > 0 && s[c.i-2:c.i] == "to" && containsAny(lowerASCII(s[max(0, from-30):from]), "set change update") {
			return value
		}
		for n := 0; n < 4 && !among(c.peek(), "is was") && at(s, c.i) == ' '; n++ {
			c.i = skip(s, c.i+1, func(c byte) bool { return isDottedKey(c) || c == '@' })
		}
	}
	if !c.word("is was") {
		return Span{}
	}
	c.word("now still just")
	c.text(":")
	return statedSecret(s, key, c.i, owned)
}

// headerSecret finds the credentials after Bearer, Basic or Token.
func headerSecret(s string, start, end int) Span {
	scheme := lowerASCII(s[start:end])
	if !among(scheme, "bearer basic token") || at(s, end) != ' ' {
		return Span{}
	}
	from := skip(s, end, isBlank)
	v := strings.TrimRight(s[from:skip(s, from, isTokenByte)], ".")
	generated := hasByte(v, isDigit) || len(v) > 1 && hasByte(v[1:], isUpper) && hasByte(v, isLower)
	header := strings.Contains(lowerASCII(s[max(0, start-24):start]), "authorization")
	likely := header && len(v) >= 6 && (generated || len(v) >= 16) || scheme == "bearer" && len(v) >= 16 && generated
	if !likely || isPlaceholder(v) || isConstantName(v) || strings.HasPrefix(s[from+len(v):], "...") {
		return Span{}
	}
	return Span{from, from + len(v)}
}

// readValue reads the quoted or bare value at i.
func readValue(s string, i int) (value Span, quoted bool) {
	i = skip(s, i, isBlank)
	for _, quotes := range [...][2]string{{`\"`, `\"`}, {`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"「", "」"}} {
		if !strings.HasPrefix(s[i:], quotes[0]) {
			continue
		}
		i += len(quotes[0])
		for end := i; end < len(s) && end-i < 4*maxSecret && s[end] != '\n'; end++ {
			if s[end] == quotes[1][0] && strings.HasPrefix(s[end:], quotes[1]) {
				return Span{i, end}, true
			}
			if s[end] == '\\' {
				end++
			}
		}
		break
	}
	limit := min(len(s), i+maxSecret)
	end := i
	for end < limit && s[end] > ' ' && s[end] < utf8.RuneSelf && strings.IndexByte("\"'`", s[end]) < 0 && !endsValue(s[end:limit]) {
		end++
	}
	if end == i+maxSecret && skip(s[:end], i, isTokenByte) == end && hasRandomRun(s[i:end]) {
		end = skip(s, end, isTokenByte)
	}
	for end > i && strings.IndexByte(".,;:)}\\", s[end-1]) >= 0 && (s[end-1] != '}' || !strings.Contains(s[i:end], "{")) {
		end--
	}
	return Span{i, end}, false
}

// endsValue spots the next field of a query or a connection string, and an escaped line ending.
func endsValue(rest string) bool {
	switch rest[0] {
	case '&', ';', ',':
		end := skip(rest, 1, isNameByte)
		return end > 1 && at(rest, end) == '='
	case '\\':
		return at(rest, 1) == 'n'
	}
	return false
}

// assignedSecret judges the value at i, which "=" or ":" ties to a name that ends at nameEnd.
func assignedSecret(s, name string, key secrecy, nameEnd, i int) Span {
	value, quoted := readValue(s, i)
	v := s[value.Start:value.End]
	if quoted {
		// In input("Password: ") the quote closes a string; it does not open one.
		closes := v != "" && strings.IndexByte(" ),;", v[0]) >= 0
		if closes || !isSecretLiteral(key, v) || among(strings.SplitN(v, " ", 2)[0], "Basic Bearer Token") {
			return Span{}
		}
		return value
	}
	if isPlaceholder(v) || isCode(v) || isPath(v) {
		return Span{}
	}
	if looksGenerated(key, v) {
		return value
	}
	// Plain words count only where nothing but a value can stand: NAME=value, or "password: value" ending its line.
	rest := strings.TrimLeft(s[value.End:min(len(s), value.End+8)], " ")
	endsLine := rest == "" || rest[0] == '\n' || rest[0] == '\r'
	tight := value.Start == nameEnd+1 && s[nameEnd] == '=' && (endsLine || strings.IndexByte(" &;\"'", s[value.End]) >= 0)
	setting := tight && (key == passwordName || !hasByte(name, isLower) && len(v) >= 8) || key == passwordName && s[i-1] != '=' && endsLine
	if setting && len(v) >= 4 && !isStateWord(v) && nameSecrecy(v) == notSecret && !isConstantName(v) {
		return value
	}
	return Span{}
}

// isCode spots a call, an index, a type or a dotted name.
func isCode(v string) bool {
	end := skip(v, 0, func(c byte) bool { return isNameByte(c) || c == '.' || c == '$' || c == '?' })
	if end > 0 && end < len(v) {
		return strings.IndexByte("([<", v[end]) >= 0 || strings.HasPrefix(v[end:], "::") || strings.HasPrefix(v[end:], "->")
	}
	if end == 0 {
		return strings.IndexByte("{[(<", v[0]) >= 0
	}
	return strings.Contains(v, ".") && !isDigit(v[0]) && !hasByte(v, isDigit)
}

// looksGenerated reports whether a bare value is neither a word nor a name.
func looksGenerated(key secrecy, v string) bool {
	if namesMethod(v) {
		return false
	}
	digits, letters := hasByte(v, isDigit), hasByte(v, isLetter)
	if key != passwordName {
		return len(v) >= 8 && digits && letters || key == keyName && len(v) >= 6 && digits || len(v) >= 24 && hasRandomRun(v)
	}
	if number := skip(v, 0, isDigit); number > 0 && at(v, number) == '-' && number <= 3 {
		return false // "8-20 characters", "12-character"
	}
	return len(v) >= 4 && (digits || letters && strings.ContainsAny(strings.TrimRight(v, "!?*"), "!@#$%^&*+=~"))
}

// namesMethod spots how a secret is kept, as in "the token is base64-encoded".
func namesMethod(v string) bool {
	v = lowerASCII(v)
	return among(v[strings.LastIndexByte(v, '-')+1:], "encoded hashed signed encrypted based bit byte") ||
		among(v, "sha256 sha-256 sha512 sha-512 sha1 argon2 argon2id pbkdf2 base64 base64url aes256 aes-256 aes-256-gcm hs256 rs256 ed25519 oauth2 oauth2.0 utf-8")
}

// isStateWord reports whether a word says something about a password, or is its type, and is not the password.
func isStateWord(v string) bool {
	v = strings.TrimRight(lowerASCII(v), "!?")
	if _, stop := stem(v); stop || namesMethod(v) {
		return true
	}
	for _, ending := range [...]string{"ed", "ing", "able", "less", "ly", "str", "field"} {
		if strings.HasSuffix(v, ending) {
			return true
		}
	}
	return among(v, "wrong incorrect correct right invalid valid weak strong secure insecure safe unsafe long short simple easy hard complex "+
		"empty blank lost gone stolen forgotten unknown hidden private different fine good bad okay optional mandatory unique random "+
		"default reset text varchar bytes bool boolean hash plaintext sensitive case-sensitive temporary ready visible important "+
		"confidential terrible awful broken bcrypt unset always never")
}

// statedSecret judges the value at i in a sentence. Owned says that the sentence surely gives
// one ("my password is"), so that a plain word which ends it counts too.
func statedSecret(s string, key secrecy, i int, owned bool) Span {
	value, quoted := readValue(s, i)
	v := s[value.Start:value.End]
	if quoted && isSecretLiteral(key, v) {
		return value
	}
	if quoted || isPlaceholder(v) || isCode(v) || isPath(v) {
		return Span{}
	}
	ends := at(s, value.End) != ' ' && at(s, value.End) != '\''
	if looksGenerated(key, v) || key == passwordName && len(v) >= 4 && !isStateWord(v) && (owned && ends || strings.Count(v, "-") >= 2) {
		return value
	}
	return Span{}
}

// hanNamedSecret finds the value after 密码是, 密钥： and the like.
func hanNamedSecret(s string, i int) Span {
	if s[i] != "密"[0] && s[i] != "秘"[0] && s[i] != "令"[0] {
		return Span{}
	}
	c := cursor{s, i}
	if !c.text("密码 密碼 口令 密钥 秘钥 令牌") {
		return Span{}
	}
	key := nameSecrecy(s[i:c.i])
	c.text(`" '`)
	c.text("已经 已 现在 就 还")
	stated := c.text("是 为 為 改成了 改成 改为 设置为 设置成 设为 设成 换成了 换成 重置为")
	stated = c.text(": ： =") || stated
	value := statedSecret(s, key, c.i, stated)
	if !stated && value.End-value.Start < 6 {
		return Span{}
	}
	return value
}
