// Package auth makes and checks API keys, and confines a caller to what its key allows.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// Prefix starts every key that loci makes, so that scanners and masking know one.
const Prefix = "loci_"

// Key says what a key may do.
type Key = store.Key

// Keys are the keys of a store.
type Keys struct {
	Store *store.Store
	// Fixed are keys that this process honours without storing them, so that
	// changing one, or ending the process, revokes it.
	Fixed []Fixed
}

// Fixed is a key that is not in the store.
type Fixed struct {
	Secret string
	Key    Key
}

// NewSecret returns a key that nobody can guess.
func NewSecret() string { return Prefix + rand.Text() }

// A secret has 128 random bits, so a fast hash is as safe as a slow one.
func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Create makes a key with want's tenant, name, user and rights, and the tenant
// too if need be. The secret cannot be read again.
func (k *Keys) Create(ctx context.Context, want Key) (secret string, key Key, err error) {
	if want.User == memory.Any {
		return "", Key{}, memory.Invalidf("a key cannot be bound to %q, which matches everyone: leave out the user", memory.Any)
	}
	if err := cmp.Or(memory.ValidateID("user_id", want.User), memory.ValidateID("name", want.Name)); err != nil {
		return "", Key{}, err
	}
	secret = NewSecret()
	hash := hashOf(secret)
	key = Key{
		ID: hex.EncodeToString(hash[:6]), Tenant: cmp.Or(want.Tenant, memory.DefaultTenant),
		Name: want.Name, User: want.User, ReadOnly: want.ReadOnly, CreatedAt: record.Now(),
	}
	if _, err := k.Store.EnsureTenant(ctx, key.Tenant); err != nil {
		return "", Key{}, err
	}
	if err := k.Store.Write(ctx, key.Tenant, func(tx *store.Tx) error { return tx.PutKey(hash, key) }); err != nil {
		return "", Key{}, err
	}
	return secret, key, nil
}

// CreateFirst makes the default tenant's admin key if it has never had one, and otherwise returns "".
func (k *Keys) CreateFirst(ctx context.Context) (secret string, err error) {
	keys, err := k.Store.Keys(ctx, memory.DefaultTenant)
	if err != nil || slices.ContainsFunc(keys, func(key Key) bool { return Permit(key, Admin) == nil }) {
		return "", err
	}
	secret, _, err = k.Create(ctx, Key{Name: "first start"})
	return secret, err
}

// Adopt returns the fixed key that makes a secret the default tenant's admin. A
// secret that is in the store gets none: it keeps its own rights, and can still be revoked.
func (k *Keys) Adopt(ctx context.Context, id, secret string) ([]Fixed, error) {
	if _, stored, err := k.Store.KeyByHash(ctx, hashOf(secret)); err != nil || stored {
		if err == nil {
			_, err = k.Check(ctx, secret)
		}
		return nil, err
	}
	return []Fixed{{secret, Key{ID: id, Tenant: memory.DefaultTenant}}}, nil
}

// Check returns the key for a secret. It asks the store each time, so that a
// revoked key stops at once on every node.
func (k *Keys) Check(ctx context.Context, secret string) (Key, error) {
	if secret == "" {
		return Key{}, memory.Errorf(memory.ErrUnauthorized, `no API key was sent: send the header "Authorization: Token <key>"`)
	}
	hash := hashOf(secret)
	for _, fixed := range k.Fixed {
		if subtle.ConstantTimeCompare(hash, hashOf(fixed.Secret)) == 1 {
			return fixed.Key, nil
		}
	}
	key, found, err := k.Store.KeyByHash(ctx, hash)
	switch {
	case err != nil:
		return Key{}, err
	case !found:
		return Key{}, memory.Errorf(memory.ErrUnauthorized, "the API key is not valid on this server: make one there with `loci keys create`")
	case !key.RevokedAt.IsZero():
		return Key{}, memory.Errorf(memory.ErrUnauthorized, "the API key was revoked: make another with `loci keys create`")
	}
	return key, nil
}

// Revoke ends the key with this id or secret, in a tenant or in [store.AllTenants].
func (k *Keys) Revoke(ctx context.Context, tenant, idOrSecret string) (Key, error) {
	keys, err := k.Store.Keys(ctx, tenant)
	if err != nil {
		return Key{}, err
	}
	hashed := hex.EncodeToString(hashOf(idOrSecret)[:6])
	i := slices.IndexFunc(keys, func(key Key) bool { return key.ID == idOrSecret || key.ID == hashed })
	if i < 0 { // what was given may be a secret, so it is not quoted
		return Key{}, memory.Errorf(memory.ErrNotFound, "there is no such key: `loci keys list` shows their ids")
	}
	key := keys[i]
	if key.RevokedAt.IsZero() {
		key.RevokedAt = record.Now()
	}
	return key, k.Store.Write(ctx, key.Tenant, func(tx *store.Tx) error { return tx.RevokeKey(key.ID, key.RevokedAt) })
}
