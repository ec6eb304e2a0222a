package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strings"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Tenant is a tenant's settings and its secret. A tenant that does not exist yet has the zero value.
type Tenant struct {
	memory.Settings
	secret []byte
}

// Exists reports whether the tenant has been made.
func (t Tenant) Exists() bool { return t.secret != nil }

// Hash is a 63-bit hash of several strings under the tenant's secret.
func (t Tenant) Hash(parts ...string) int64 {
	mac := hmac.New(sha256.New, t.secret)
	mac.Write([]byte(strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(mac.Sum(nil)) >> 1)
}

// Settings returns the transaction's tenant.
func (tx *Tx) Settings() (t Tenant, err error) {
	var settings borrowed
	err = tx.query(`SELECT secret, settings FROM tenants WHERE tenant = ?`, tx.tenant).each(func() error {
		return json.Unmarshal(settings, &t.Settings)
	}, &t.secret, &settings)
	return t, err
}

// Tenant returns the named tenant, without making it.
func (s *Store) Tenant(ctx context.Context, name string) (t Tenant, err error) {
	err = s.peek(ctx, name, func(tx *Tx) error {
		t, err = tx.Settings()
		return err
	})
	return t, err
}

// EnsureTenant returns the named tenant, which it makes if need be.
func (s *Store) EnsureTenant(ctx context.Context, name string) (t Tenant, err error) {
	if err := memory.ValidateID("tenant", name); err != nil {
		return t, err
	}
	if name == "" || name == AllTenants {
		return t, memory.Invalidf("a tenant cannot be named %q", name)
	}
	if t, err = s.Tenant(ctx, name); err != nil || t.Exists() {
		return t, err
	}
	err = s.Write(ctx, name, func(tx *Tx) error {
		if _, err := tx.exec(`INSERT INTO tenants (tenant, secret, settings, created_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			name, []byte(rand.Text()), []byte("{}"), record.Micros(record.Now())); err != nil {
			return err
		}
		t, err = tx.Settings()
		return err
	})
	return t, err
}

// Tenants returns the names of all tenants, in order.
func (s *Store) Tenants(ctx context.Context) (names []string, err error) {
	err = s.peek(ctx, AllTenants, func(tx *Tx) error {
		names, err = column[string](tx.query(`SELECT tenant FROM tenants ORDER BY tenant`))
		return err
	})
	return names, err
}

// ChangeSettings applies change to the tenant's settings, under a lock.
func (tx *Tx) ChangeSettings(change func(*memory.Settings) error) (memory.Settings, error) {
	if _, err := tx.exec(`UPDATE tenants SET settings = settings WHERE tenant = ?`, tx.tenant); err != nil {
		return memory.Settings{}, err
	}
	t, err := tx.Settings()
	if err != nil {
		return memory.Settings{}, err
	}
	if err := change(&t.Settings); err != nil {
		return memory.Settings{}, err
	}
	encoded, err := json.Marshal(t.Settings)
	if err == nil {
		_, err = tx.exec(`UPDATE tenants SET settings = ? WHERE tenant = ?`, encoded, tx.tenant)
	}
	return t.Settings, err
}

// DeleteTenant erases the transaction's tenant with all that it holds, and reports whether it existed.
func (tx *Tx) DeleteTenant() (bool, error) {
	tx.erased = true
	deleted, err := tx.exec(`DELETE FROM tenants WHERE tenant = ?`, tx.tenant)
	return deleted > 0, err
}

// ProjectHolder returns the repository that first used a project id. If there
// is none, a write gives the id to this repository, and a read returns 0.
func (tx *Tx) ProjectHolder(project string, repository int64) (holder int64, err error) {
	if tx.writing {
		if _, err := tx.exec(`INSERT INTO projects (tenant, project, repository) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, tx.tenant, project, repository); err != nil {
			return 0, err
		}
	}
	_, err = tx.query(`SELECT repository FROM projects WHERE tenant = ? AND project = ?`, tx.tenant, project).one(&holder)
	return holder, err
}
