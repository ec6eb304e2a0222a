package web

import (
	"crypto/rand"
	"crypto/subtle"
	"sync/atomic"
	"time"

	"github.com/loci/loci/memory"
)

const ticketLife = 15 * time.Minute

// Ticket stands in for a key in a link, and works once.
type Ticket struct {
	token, secret string
	expiry        time.Time
	used          atomic.Bool
}

// NewTicket returns a ticket for a key.
func NewTicket(secret string) *Ticket {
	return &Ticket{token: rand.Text(), secret: secret, expiry: time.Now().Add(ticketLife)}
}

// Link returns the address that signs in at a host and port. The token is in the
// fragment, which browsers do not send, so merely fetching the link does not spend it.
func (t *Ticket) Link(host string) string { return "http://" + host + "/#ticket=" + t.token }

func (t *Ticket) redeem(token string) (secret string, err error) {
	if t == nil || subtle.ConstantTimeCompare([]byte(token), []byte(t.token)) != 1 || time.Now().After(t.expiry) || t.used.Swap(true) {
		return "", memory.Errorf(memory.ErrUnauthorized, "this link has been used, or is too old: run `loci ui` again")
	}
	return t.secret, nil
}
