package web

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// A session has two halves, and the server keeps neither. The cookie holds the
// key, sealed; the page holds the opener, and sends it in a header. Browsers hand
// a cookie to every port of a host, so it must be of no use alone.
const (
	openerHeader = "Loci-Session"
	sessionLife  = 7 * 24 * time.Hour
	maxSignIn    = 4 << 10
	expiryBytes  = 8
)

// Session returns the key of a request from the page, or "" for any other request.
func (p *Page) Session(r *http.Request) (secret string, err error) {
	cookie, missing := r.Cookie(cookieName(r))
	opener := r.Header.Get(openerHeader)
	if missing != nil && opener == "" {
		return "", nil
	}
	if err := p.checkOrigin(r); err != nil {
		return "", err
	}
	if missing == nil {
		if secret, ok := unseal(cookie.Value, opener, time.Now()); ok {
			return secret, nil
		}
	}
	return "", memory.Errorf(memory.ErrUnauthorized, "the session has ended: sign in again")
}

func (p *Page) signIn(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSignIn))
	if err != nil {
		return memory.Invalidf("that is not a key: %w", err)
	}
	var given struct{ Key, Ticket string }
	if err := wire.Unmarshal("the request body", body, &given); err != nil {
		return err
	}
	secret := strings.TrimSpace(given.Key)
	if given.Ticket != "" {
		if secret, err = p.Ticket.redeem(given.Ticket); err != nil {
			return err
		}
	}
	if _, err := p.Keys.Check(r.Context(), secret); errors.Is(err, memory.ErrUnauthorized) {
		return err
	} else if err != nil {
		p.Log.Error("checking a key failed", "error", err)
		return memory.Errorf(memory.ErrUnavailable, "the key could not be checked: try again, or see the server's log")
	}
	opener := rand.Text()
	setCookie(w, r, seal(secret, opener, time.Now().Add(sessionLife)), 0)
	reply(w, http.StatusOK, map[string]string{"opener": opener})
	return nil
}

func signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, "", -1)
	reply(w, http.StatusOK, wire.Message{Text: "Signed out."})
}

// cookieName keeps two servers on one machine from signing each other's visitors out.
func cookieName(r *http.Request) string { return "loci_session" + hostOf(r).Port() }

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"), // the browser knows of TLS that ends at a proxy
	})
}

func seal(secret, opener string, expiry time.Time) string {
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(expiry.Unix())), secret...)
	return base64.RawURLEncoding.EncodeToString(cipherOf(opener).Seal(nil, nil, plain, nil))
}

func unseal(value, opener string, now time.Time) (secret string, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil {
		return "", false
	}
	plain, err := cipherOf(opener).Open(nil, nil, sealed, nil)
	if err != nil || len(plain) < expiryBytes || int64(binary.BigEndian.Uint64(plain)) < now.Unix() {
		return "", false
	}
	return string(plain[expiryBytes:]), true
}

func cipherOf(opener string) cipher.AEAD {
	key := sha256.Sum256([]byte(opener))
	// Neither can fail with a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
