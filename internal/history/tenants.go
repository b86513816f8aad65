package history

import (
	"context"
	"database/sql"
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

// A Tenant is a holder of keys, who sees only what was reported with them.
type Tenant struct {
	ID, Name, Description string
	// KeyPrefix is that of its oldest key in use, if it has one.
	KeyPrefix string
	// OnLoop is "notify" or "halt".
	OnLoop    string
	CreatedAt time.Time
	Revoked   bool
}

// CreateTenant stores a tenant with the given name, description and OnLoop. It
// returns its first key, which may do all, and cannot be had again.
func (s *Store) CreateTenant(ctx context.Context, t Tenant) (created Tenant, secret string, err error) {
	t.ID, t.CreatedAt = uuid.NewString(), time.Now().Truncate(time.Millisecond).UTC()
	var first AccessKey
	err = transact(ctx, s.writer, func(tx *sql.Tx) error {
		err := changeOne(ErrTenantExists)(tx.ExecContext(ctx, `INSERT INTO tenants (id, name, description, on_loop, created_at)
			VALUES (?, ?, ?, ?, ?) ON CONFLICT (name) DO NOTHING`, t.ID, t.Name, t.Description, t.OnLoop, millis(t.CreatedAt)))
		if err == nil {
			first, secret, err = insertKey(ctx, tx, AccessKey{Tenant: t.ID, Name: "default", Scope: "all"})
		}
		return err
	})
	if err != nil {
		return Tenant{}, "", fmt.Errorf("create %q: %w", t.Name, err)
	}
	t.KeyPrefix = first.Prefix
	return t, secret, nil
}

// RevokeTenant makes all of a tenant's keys open nothing. Its records stay.
func (s *Store) RevokeTenant(ctx context.Context, id string) error {
	now := millis(time.Now())
	return transact(ctx, s.writer, func(tx *sql.Tx) error {
		if err := changeOne(ErrNoTenant)(tx.ExecContext(ctx, "UPDATE tenants SET revoked_at = coalesce(nullif(revoked_at, 0), ?) WHERE id = ?", now, id)); err != nil {
			return err
		}
		return changeOne(ErrNoTenant)(tx.ExecContext(ctx, revokeKeys, now, id))
	})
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
func (s *Store) Tenants(ctx context.Context) (found []Tenant, err error) {
	err = eachRow(ctx, s.reader, `SELECT id, name, description,
		(SELECT prefix FROM access_keys k WHERE k.tenant = t.id ORDER BY k.revoked_at, k.created_at, k.id LIMIT 1),
		on_loop, created_at, revoked_at > 0 FROM tenants t ORDER BY created_at DESC, name`, nil, func(rows *sql.Rows) error {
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
