package history

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
)

var (
	// ErrNoTenant means that no tenant has such a key, id or name.
	ErrNoTenant = errors.New("no such project")
	// ErrTenantExists means that a tenant has the name already.
	ErrTenantExists = errors.New("a project with this name exists")
)

// keyPrefixLength is how much of a key is kept, for people to know it by.
const keyPrefixLength = 12

// A Tenant is a holder of a key, who sees only what was reported with it.
type Tenant struct {
	ID, Name, Description string
	KeyPrefix             string
	// OnLoop is "notify" or "halt".
	OnLoop    string
	CreatedAt time.Time
	Revoked   bool
}

func hashKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

// CreateTenant stores a tenant with the given name, description and OnLoop. It
// returns the key, which cannot be had again.
func (s *Store) CreateTenant(ctx context.Context, t Tenant) (created Tenant, key string, err error) {
	var secret [16]byte
	_, _ = rand.Read(secret[:]) // It never fails.
	key = "al_" + hex.EncodeToString(secret[:])
	t.ID, t.KeyPrefix, t.CreatedAt = uuid.NewString(), key[:keyPrefixLength], time.Now().Truncate(time.Millisecond).UTC()
	err = changeOne(ErrTenantExists)(s.writer.ExecContext(ctx, `INSERT INTO tenants (id, name, description, key_hash, key_prefix, on_loop, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO NOTHING`, t.ID, t.Name, t.Description, hashKey(key), t.KeyPrefix, t.OnLoop, millis(t.CreatedAt)))
	if err != nil {
		return Tenant{}, "", fmt.Errorf("create %q: %w", t.Name, err)
	}
	return t, key, nil
}

// RevokeTenant makes a tenant's key open nothing. Its records stay.
func (s *Store) RevokeTenant(ctx context.Context, id string) error {
	return changeOne(ErrNoTenant)(s.writer.ExecContext(ctx, "UPDATE tenants SET revoked_at = coalesce(nullif(revoked_at, 0), ?) WHERE id = ?", millis(time.Now()), id))
}

// SetOnLoop changes a tenant's OnLoop.
func (s *Store) SetOnLoop(ctx context.Context, id, onLoop string) error {
	return changeOne(ErrNoTenant)(s.writer.ExecContext(ctx, "UPDATE tenants SET on_loop = ? WHERE id = ?", onLoop, id))
}

// changeOne checks the result of a statement, and gives none if it changed no row.
func changeOne(none error) func(sql.Result, error) error {
	return func(result sql.Result, err error) error {
		var changed int64
		if err == nil {
			changed, err = result.RowsAffected()
		}
		if err == nil && changed == 0 {
			return none
		}
		return failed("change a project", err)
	}
}

// Tenants lists all tenants, newest first.
func (s *Store) Tenants(ctx context.Context) ([]Tenant, error) { return s.tenants(ctx, "TRUE") }

// TenantByKey returns the tenant whose key it is, unless that is revoked.
func (s *Store) TenantByKey(ctx context.Context, key string) (Tenant, error) {
	found, err := s.tenants(ctx, "key_hash = ? AND revoked_at = 0", hashKey(key))
	if err != nil {
		return Tenant{}, err
	}
	if len(found) == 0 {
		return Tenant{}, ErrNoTenant
	}
	return found[0], nil
}

func (s *Store) tenants(ctx context.Context, where string, args ...any) (found []Tenant, err error) {
	err = eachRow(ctx, s.reader, "SELECT id, name, description, key_prefix, on_loop, created_at, revoked_at > 0 FROM tenants WHERE "+where+
		" ORDER BY created_at DESC, name", args, func(rows *sql.Rows) error {
		var (
			t       Tenant
			created int64
		)
		err := rows.Scan(&t.ID, &t.Name, &t.Description, &t.KeyPrefix, &t.OnLoop, &created, &t.Revoked)
		t.CreatedAt = time.UnixMilli(created).UTC()
		found = append(found, t)
		return err
	})
	return found, failed("read projects", err)
}
