package text

import "strings"

// maxSecret bounds how far a search for a secret's end looks, which keeps Mask linear.
const maxSecret = 512

func isKeyByte(c byte) bool    { return isAlnum(c) || c == '_' || c == '-' }
func isDottedKey(c byte) bool  { return isKeyByte(c) || c == '.' }
func isBase64Byte(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isTokenByte(c byte) bool  { return isDottedKey(c) || isBase64Byte(c) || c == '~' }

// keyShape returns what follows the first word of a key with a known issuer: the rest of
// its prefix, the least length of the whole, and its alphabet. The alphabet is nil for other words.
func keyShape(word string) (prefix string, least int, alphabet func(byte) bool) {
	switch word {
	case "sk", "m0", "xai", "pplx", "tvly", "glpat", "gldt", "glrt", "nvapi", "GOCSPX", "xoxb", "xoxp", "xoxa", "xoxr", "xoxs", "xoxe", "xapp":
		return "-", 20, isKeyByte
	case "pypi":
		return "-AgE", 50, isKeyByte
	case "ghp", "gho", "ghu", "ghs", "ghr", "hf", "npm", "gsk", "r8", "whsec", "shpat", "shpss", "ntn", "sbp":
		return "_", 24, isAlnum
	case "loci", "pcsk", "lsv2", "dop", "dckr", "sntrys":
		return "_", 24, isKeyByte
	case "github":
		return "_pat_", 30, isNameByte
	case "lin":
		return "_api_", 30, isAlnum
	case "rk":
		return "_", 20, isNameByte
	case "ya29", "SG", "hvs":
		return ".", 30, isDottedKey
	case "AGE":
		return "-SECRET-KEY-", 40, isAlnum
	case "hooks":
		return ".slack.com/services/", 50, isBase64Byte
	}
	return "", 0, nil
}

// issuedKey finds a key of a known shape whose first word is s[start:end].
func issuedKey(s string, start, end int) Span {
	word := s[start:end]
	prefix, least, alphabet := keyShape(word)
	switch {
	case word == "sk" && at(s, end) == '_':
		prefix, alphabet = "_", isNameByte
	case len(word) == 20 && (word[:4] == "AKIA" || word[:4] == "ASIA") && !hasByte(word, isLower):
		return Span{start, end}
	case len(word) >= 20 && strings.HasPrefix(word, "LTAI"), len(word) == 36 && strings.HasPrefix(word, "AKID"):
		return Span{start, end}
	case strings.HasPrefix(word, "AIza"):
		least, alphabet, end = 35, isKeyByte, start+4
	case strings.HasPrefix(word, "eyJ"):
		return webToken(s, start)
	case len(word) >= 8 && isDigit(word[len(word)-1]) && strings.HasPrefix(s[end:], ":AA"):
		prefix, least, alphabet = ":", 42, isKeyByte // a Telegram bot's
	}
	if alphabet == nil || !strings.HasPrefix(s[end:], prefix) {
		return Span{}
	}
	from := end + len(prefix)
	to := skip(s[:min(len(s), from+maxSecret)], from, alphabet)
	body := strings.TrimRight(s[from:to], ".")
	if from+len(body)-start < least || !hasRandomRun(body) || isPlaceholder(body) {
		return Span{}
	}
	if word == "hooks" {
		start = from // the address is no secret
	}
	if to == from+maxSecret {
		return Span{start, skip(s, to, alphabet)}
	}
	return Span{start, from + len(body)}
}

// hasRandomRun tells a generated key from a name such as sk-learn-pipeline-v2 or loci_search_duration_seconds.
func hasRandomRun(body string) bool {
	for i := 0; i < len(body); i++ {
		end := skip(body, i, isAlnum)
		run := body[i:end]
		if len(run) >= 20 || len(run) >= 10 && hasByte(run, isDigit) && hasByte(run, isLetter) || len(run) >= 12 && hasByte(run[1:], isUpper) && hasByte(run, isLower) {
			return true
		}
		i = end
	}
	return len(body) >= 24 && hasByte(body, isDigit) && hasByte(body, isUpper) && hasByte(body, isLower)
}

// webToken finds a signed or encrypted JSON Web Token.
func webToken(s string, start int) Span {
	if isKeyByte(at(s, start-1)) && at(s, start-2) != '\\' && skip(s[:min(len(s), start+maxSecret)], start, isKeyByte) == start+maxSecret {
		return Span{} // deep inside a long blob
	}
	end, parts := skip(s, start, isKeyByte), 1
	for parts < 5 && at(s, end) == '.' && isKeyByte(at(s, end+1)) {
		if parts == 3 && skip(s, end+1, isKeyByte)-end < 16 {
			break
		}
		end, parts = skip(s, end+1, isKeyByte), parts+1
	}
	if parts < 3 || end-start < 30 {
		return Span{}
	}
	return Span{start, end}
}

// imageSignatureEnd returns the end of the token in "photo.jpg?token=…", or the index after
// the "?" in any other text. Such a token opens only that picture, and is part of its address.
func imageSignatureEnd(s string, mark int) int {
	const parameter = "?token="
	before := s[max(0, mark-len(".jpeg")):mark]
	if dot := strings.IndexByte(before, '.'); dot < 0 || !among(before[dot+1:], "jpg jpeg png gif webp") || !strings.HasPrefix(s[mark:], parameter+"eyJ") {
		return mark + 1
	}
	return skip(s, mark+len(parameter), isDottedKey)
}

// privateKeyBlock finds a PEM or PGP private key, whole or cut short.
func privateKeyBlock(s string, start int) Span {
	const dashes, begin = "-----", "-----BEGIN "
	if !strings.HasPrefix(s[start:], begin) {
		return Span{}
	}
	label, _, closed := strings.Cut(clip(s[start+len(begin):], 64), dashes)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return Span{}
	}
	from := start + len(begin) + len(label) + len(dashes)
	body, after, _ := strings.Cut(s[from:], dashes)
	footer := "END " + label + dashes
	whole := strings.HasPrefix(after, footer)
	end := 0
	for i := 0; i < len(body); i++ {
		run := skip(body, i, isBase64Byte)
		if run-i >= 16 {
			end = run
		} else if !whole && (run-i > 1 && end > 0 || i-end > 200) {
			if strings.HasSuffix(body[i:run], "=") {
				end = run
			}
			break
		}
		i = run
	}
	switch {
	case end == 0:
		return Span{} // code or prose that only names the markers
	case whole:
		return Span{start, from + len(body) + len(dashes) + len(footer)}
	}
	return Span{start, from + end}
}

// urlPassword finds the password of the URL whose "://" is at colon.
func urlPassword(s string, colon int) Span {
	if !strings.HasPrefix(s[colon:], "://") {
		return Span{}
	}
	start := colon + len("://")
	end := skip(s[:min(len(s), start+maxSecret)], start, func(c byte) bool { return c > ' ' && c < 0x7F && strings.IndexByte("\"`<>", c) < 0 })
	user, rest, found := strings.Cut(s[start:end], ":")
	first := strings.IndexByte(rest, '@')
	if !found || first < 0 || strings.ContainsAny(user, "/?#[") {
		return Span{}
	}
	// People paste passwords with a bare "/" or "@" in them; but host:8080/a@b is a port and a path.
	if port := skip(rest, 0, isDigit); port > 0 && port < first && strings.IndexByte("/?,;)'", rest[port]) >= 0 {
		return Span{}
	}
	authority := skip(rest, first, func(c byte) bool { return strings.IndexByte("/?,'", c) < 0 })
	at := strings.LastIndexByte(rest[:authority], '@')
	if later := strings.IndexByte(rest[authority:], '@'); later >= 0 && !strings.ContainsAny(rest[at:authority], ".:") && rest[at:authority] != "@localhost" {
		at = authority + later // what looked like the host is more of the password
	}
	password := rest[:at]
	if strings.Contains(password, "://") || password != "secret" && isPlaceholder(password) {
		return Span{}
	}
	from := start + len(user) + 1
	return Span{from, from + len(password)}
}

// userFlag finds the password in curl's "-u name:password" and in mysql's "-pPassword".
func userFlag(s string, dash int) Span {
	if at(s, dash-1) != ' ' {
		return Span{}
	}
	line := s[max(0, dash-200):dash]
	c := cursor{s, dash}
	switch flag := c.pick("-u --user -p"); {
	case flag < 0:
		return Span{}
	case flag == 2:
		if !strings.Contains(line[strings.LastIndexAny(line, "\n|;")+1:], "mysql") || strings.Contains(line, "docker run") || isSpace(at(s, c.i)) {
			return Span{}
		}
	default:
		name := skip(s, min(len(s), c.i+1), func(c byte) bool { return isDottedKey(c) || c == '@' || c == '"' || c == '\'' })
		if !strings.Contains(line, "curl") || at(s, c.i) != ' ' || at(s, name) != ':' {
			return Span{}
		}
		c.i = name + 1
	}
	if value, _ := readValue(s, c.i); !isSpace(at(s, c.i)) && !isPlaceholder(s[value.Start:value.End]) {
		return value
	}
	return Span{}
}
