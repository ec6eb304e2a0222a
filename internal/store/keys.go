package store

import (
	"context"
	"time"

	"github.com/loci/loci/internal/record"
)

// Key is what is kept of an API key, which is not enough to use it.
type Key struct {
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Name      string    `json:"name,omitempty"`
	User      string    `json:"user_id,omitempty"` // the only user whom it can reach, if set
	ReadOnly  bool      `json:"read_only"`
	CreatedAt time.Time `json:"created_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// PutKey stores a new key of the transaction's tenant.
func (tx *Tx) PutKey(hash []byte, k Key) error {
	_, err := tx.exec(`INSERT INTO api_keys (hash, id, tenant, name, user_id, read_only, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		hash, k.ID, tx.tenant, k.Name, k.User, k.ReadOnly, record.Micros(k.CreatedAt))
	return err
}

// RevokeKey ends a key of the transaction's tenant, unless it has ended already.
func (tx *Tx) RevokeKey(id string, at time.Time) error {
	_, err := tx.exec(`UPDATE api_keys SET revoked_at = ? WHERE tenant = ? AND id = ? AND revoked_at IS NULL`, record.Micros(at), tx.tenant, id)
	return err
}

// KeyByHash returns the key with a hash, revoked or not, and whether there is one.
func (s *Store) KeyByHash(ctx context.Context, hash []byte) (Key, bool, error) {
	keys, err := s.keys(ctx, `WHERE hash = ?`, hash)
	if len(keys) == 0 {
		return Key{}, false, err
	}
	return keys[0], true, err
}

// Keys returns the keys of a tenant or of [AllTenants], revoked ones included, oldest first.
func (s *Store) Keys(ctx context.Context, tenant string) ([]Key, error) {
	if tenant == AllTenants {
		return s.keys(ctx, `ORDER BY tenant, created_at, id`)
	}
	return s.keys(ctx, `WHERE tenant = ? ORDER BY created_at, id`, tenant)
}

func (s *Store) keys(ctx context.Context, rest string, args ...any) (keys []Key, err error) {
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		var k Key
		var readOnly, created, revoked int64
		return tx.query(`SELECT id, tenant, name, user_id, read_only, created_at, COALESCE(revoked_at, 0) FROM api_keys `+rest, args...).each(func() error {
			k.ReadOnly, k.CreatedAt, k.RevokedAt = readOnly != 0, record.Time(created), time.Time{}
			if revoked != 0 {
				k.RevokedAt = record.Time(revoked)
			}
			keys = append(keys, k)
			return nil
		}, &k.ID, &k.Tenant, &k.Name, &k.User, &readOnly, &created, &revoked)
	})
	return keys, err
}
