package text

import (
	"strings"
	"unicode/utf8"

	"github.com/loci/loci/memory"
)

// Redacted stands where a credential was.
const Redacted = "[REDACTED]"

// Mask replaces each credential in s with [REDACTED] and counts them. Nothing else
// changes, and masking twice changes nothing.
//
// A credential is known by its issuer's prefix, by its place (a URL's password, an
// Authorization header), or by the name that it is given. Randomness alone never makes
// one, so hashes, UUIDs and booking codes pass.
//
// The detector libraries for Go compile their patterns at start-up, which every hook would
// pay for, and flag hashes by entropy. So this is one pass with no regular expression.
func Mask(s string) (masked string, count int) {
	// Removing one secret can leave another in plain view, so go on until none is found.
	for {
		spans := findSecrets(s)
		if len(spans) == 0 {
			return s, count
		}
		var b strings.Builder
		b.Grow(len(s))
		from := 0
		for _, span := range spans {
			b.WriteString(s[from:span.Start])
			b.WriteString(Redacted)
			from = span.End
		}
		b.WriteString(s[from:])
		s, count = b.String(), count+len(spans)
	}
}

// MaskValue masks a copy of decoded JSON: every string, and whole values under keys
// such as password, api_key, secret and token.
func MaskValue(v any) (any, int) { return maskUnder(notSecret, v) }

func maskUnder(key secrecy, v any) (any, int) {
	switch v := v.(type) {
	case string:
		masked, n := Mask(v)
		if masked != Redacted && key != notSecret && isSecretLiteral(key, masked) {
			return Redacted, max(n, 1)
		}
		return masked, n
	case map[string]any:
		return maskMap(v)
	case memory.Metadata:
		masked, n := maskMap(v)
		return memory.Metadata(masked), n
	case map[string]string:
		return maskMap(v)
	case []any:
		return maskSlice(key, v)
	case []string:
		return maskSlice(key, v)
	case []map[string]any:
		return maskSlice(key, v)
	}
	return v, 0
}

func maskMap[V any](m map[string]V) (map[string]V, int) {
	if m == nil {
		return nil, 0
	}
	out, count := make(map[string]V, len(m)), 0
	for key, value := range m {
		masked, n := maskUnder(nameSecrecy(key), value)
		out[key], _ = masked.(V) // only a nil fails, and stays nil
		count += n
	}
	return out, count
}

func maskSlice[V any](key secrecy, items []V) ([]V, int) {
	if items == nil {
		return nil, 0
	}
	out, count := make([]V, len(items)), 0
	for i, item := range items {
		masked, n := maskUnder(key, item)
		out[i], _ = masked.(V)
		count += n
	}
	return out, count
}

// findSecrets returns the spans of the credentials in s, in order.
func findSecrets(s string) []Span {
	var spans []Span
	for i := 0; i < len(s); {
		var secret Span
		end := i + 1
		switch c := s[i]; {
		case c == '\\' && strings.IndexByte("nrt", at(s, i+1)) >= 0:
			end++ // an escape in quoted JSON is not the start of the next word
		case isAlnum(c):
			end = skip(s, i, isAlnum)
			if secret = issuedKey(s, i, end); secret.End == 0 {
				secret = namedSecret(s, i, end)
			}
		case c == '?':
			end = imageSignatureEnd(s, i)
		case c == ':':
			secret = urlPassword(s, i)
		case c == '-':
			if secret = privateKeyBlock(s, i); secret.End == 0 {
				secret = userFlag(s, i)
			}
		case c >= utf8.RuneSelf:
			secret = hanNamedSecret(s, i)
		}
		if secret.End > 0 {
			spans = append(spans, secret)
			end = secret.End
		}
		i = end
	}
	return spans
}

// isPlaceholder reports whether v only stands for a secret: ${VAR}, <key>, your-key-here, ****, or a mask.
func isPlaceholder(v string) bool {
	if v == "" || strings.HasPrefix(v, Redacted[:len(Redacted)-1]) || strings.Trim(v, "*xX.•…_-#") == "" {
		return true
	}
	first, last := v[0], v[len(v)-1]
	variable := strings.TrimLeft(v, "$%")
	switch {
	case first == '<' && last == '>', first == '[' && last == ']', first == '{' && last == '}', first == '%' && (last == '%' || last == 's'):
		return true
	case containsAny(v, "${ {{ $( ... *** …"):
		return true
	case first == '$' && skip(variable, 0, isNameByte) == len(variable) && (!hasByte(variable, isDigit) || !hasByte(variable, isLower)):
		return true
	}
	lower := lowerASCII(v)
	if strings.HasPrefix(lower, "your") || containsAny(lower, "xxxxx placeholder redacted -your- _your_ _here -here") {
		return true
	}
	// A value made only of words for the thing itself: "password", "my_secret_key", "API_KEY".
	for word := range strings.FieldsFuncSeq(lower, func(r rune) bool { return r == '_' || r == '-' || r == ' ' }) {
		if !among(word, "my the a some new old db user admin api access auth client app jwt bearer example sample dummy fake insert enter replace me "+
			"password mypassword passwd pass pwd secret mysecret key apikey secretkey token value string none null nil true false undefined todo") {
			return false
		}
	}
	return lower != "admin"
}

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' }
