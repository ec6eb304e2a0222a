package llm

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

// Error is a call that failed. It is a [memory.ErrUnavailable].
type Error struct {
	Host    string
	Status  int    // 0 if there was no HTTP reply
	Message string // the provider's own words, with credentials masked
	// Temporary says that the same call may succeed later, and RetryAfter when, if the provider said.
	Temporary  bool
	RetryAfter time.Duration
	// TooLong says that the prompt does not fit the model.
	TooLong bool

	about string // the whole complaint, in lower case, to find a refused field in
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("the model at %s %s", e.Host, e.Message)
	}
	hint := ""
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		hint = " (check the model's key)"
	case e.Status == http.StatusNotFound:
		hint = " (check the model's name and URL, which often ends in /v1)"
	case e.Status/100 == 3:
		hint = " (redirects are not followed: configure the final URL)"
	}
	return fmt.Sprintf("the model at %s answered %d: %s%s", e.Host, e.Status, e.Message, hint)
}

// Unwrap returns [memory.ErrUnavailable].
func (e *Error) Unwrap() error { return memory.ErrUnavailable }

// BadRequest reports whether the provider objects to something in the request's body.
func (e *Error) BadRequest() bool {
	return e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity || e.Status == http.StatusRequestEntityTooLarge
}

func (e *Error) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(e.about, word) })
}

func (e *endpoint) refusal(status int, header http.Header, body []byte, private string) *Error {
	message := string(body)
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if found := gjson.GetBytes(body, path); gjson.ValidBytes(body) && found.String() != "" {
			message = found.String()
			break
		}
	}
	if message = e.clean(message, private); message == "" {
		message = http.StatusText(status)
	}
	err := &Error{
		Host: e.url.Host, Status: status, Message: message, RetryAfter: retryAfter(header),
		Temporary: status >= 500 || status/100 == 2 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, status),
		about:     strings.ToLower(message + " " + gjson.GetBytes(body, "error.param").String() + " " + gjson.GetBytes(body, "error.code").String()),
	}
	err.TooLong = status == http.StatusRequestEntityTooLarge || err.BadRequest() &&
		err.mentions("context length", "context_length", "context size", "context window", "too long", "input length")
	return err
}

const (
	maxMessageRunes = 400
	echoRunes       = 24 // so many in a row, shared with the prompt, are a quotation
)

// clean makes a provider's message fit to store and print: one short line with no
// credential, cut where it starts to quote the prompt, which may be deleted later.
func (e *endpoint) clean(message, private string) string {
	if e.key != "" {
		message = strings.ReplaceAll(message, e.key, "[key]")
	}
	message, _ = text.Mask(message[:min(len(message), 16*maxMessageRunes)])
	runes := []rune(strings.Join(strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	for i := range runes {
		if i == maxMessageRunes || i+echoRunes <= len(runes) && strings.Contains(private, string(runes[i:i+echoRunes])) {
			return string(runes[:i]) + "…"
		}
	}
	return string(runes)
}

const maxRetryAfter = time.Hour

func retryAfter(header http.Header) time.Duration {
	var seconds float64
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = millis / 1000
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	} else if given, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		seconds = given
	}
	if !(seconds > 0) {
		return 0
	}
	return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
}
