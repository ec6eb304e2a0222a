package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path/filepath"
	"strings"
)

// The kinds of repository key.
const (
	commitKey = "commit:"
	pathKey   = "path:"
)

// splitRemote returns a remote's scheme, if it has one, and the rest without user, password, query or fragment.
func splitRemote(remote string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(remote), "://")
	if !found {
		// user@host:path, or a folder.
		if at := strings.LastIndexByte(scheme, '@'); at >= 0 && strings.Contains(scheme[at:], ":") && !strings.ContainsAny(scheme[:at], `/\`) {
			return "", scheme[at+1:]
		}
		return "", scheme
	}
	// A URL that does not parse may have a bare "?" or "#" in its password.
	if _, err := url.Parse(scheme + "://" + rest); err != nil {
		rest = rest[strings.LastIndexByte(rest, '@')+1:]
	}
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest = rest[:i]
	}
	if scheme != "file" {
		rest = rest[strings.LastIndexByte(rest, '@')+1:]
	}
	return scheme, rest
}

// slug is Mem0's project id for a remote, less any credentials: its last two parts, joined by "-".
func slug(remote string) string {
	_, rest := splitRemote(remote)
	rest = strings.Replace(strings.TrimSuffix(rest, ".git"), ":", "/", 1)
	parts := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
	return strings.ReplaceAll(strings.Join(parts[max(0, len(parts)-2):], "-"), ":", "-")
}

// remoteKey is the same for every way to reach one repository: SSH or HTTPS, any port, any case.
// A remote that is a folder is taken from root.
func remoteKey(remote, root string) string {
	scheme, rest := splitRemote(remote)
	rest = strings.TrimSuffix(strings.TrimRight(rest, "/"), ".git")
	host, path, found := strings.Cut(rest, ":")
	if scheme != "" {
		host, path, _ = strings.Cut(rest, "/")
		host, found = (&url.URL{Host: host}).Hostname(), true
	}
	if !found || len(host) < 2 || strings.ContainsAny(host, `/\`) { // one letter is a drive
		if !filepath.IsAbs(rest) {
			rest = filepath.Join(root, rest)
		}
		return "remote:" + filepath.ToSlash(filepath.Clean(rest))
	}
	host = strings.ToLower(host)
	for _, door := range []string{"www.", "ssh.", "altssh."} {
		host = strings.TrimPrefix(host, door)
	}
	return "remote:" + host + "/" + strings.ToLower(strings.Trim(path, "/"))
}

// digest is the first 16 hex digits of a SHA-256, as in the keys of Mem0's map.
func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}
