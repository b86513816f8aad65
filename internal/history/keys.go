package history

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"github.com/google/uuid"
)

var (
	// ErrNoKey means that the tenant has no key with such an id.
	ErrNoKey = errors.New("no such key")
	// ErrKeyExists means that a key of the tenant's that is in use has the name already.
	ErrKeyExists = errors.New("a key with this name exists")
)

// keyPrefixLength is how much of a key is kept, for people to know it by.
const keyPrefixLength = 12

// An AccessKey is what is kept of one of a tenant's keys.
type AccessKey struct {
	ID, Tenant, Name, Prefix string
	// Scope is "all", "read" or "forward".
	Scope string
	// PerSecond is its rate limit, or zero for the server's.
	PerSecond int
	CreatedAt time.Time
	Revoked   bool
}

func hashKey(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateKey stores a key with the given tenant, name, scope and rate limit. It
// returns the secret, which cannot be had again.
func (s *Store) CreateKey(ctx context.Context, k AccessKey) (created AccessKey, secret string, err error) {
	err = transact(ctx, s.writer, func(tx *sql.Tx) error {
		// The update waits for a revocation of the tenant that is under way.
		err := changeOne(ErrNoTenant)(tx.ExecContext(ctx, "UPDATE tenants SET revoked_at = 0 WHERE id = ? AND revoked_at = 0", k.Tenant))
		if err == nil {
			created, secret, err = insertKey(ctx, tx, k)
		}
		return err
	})
	return created, secret, err
}

func insertKey(ctx context.Context, tx *sql.Tx, k AccessKey) (AccessKey, string, error) {
	var random [16]byte
	_, _ = rand.Read(random[:]) // It never fails.
	secret := "al_" + hex.EncodeToString(random[:])
	// Ids of version 7 order the keys of one millisecond.
	k.ID, k.Prefix, k.CreatedAt = uuid.Must(uuid.NewV7()).String(), secret[:keyPrefixLength], time.Now().Truncate(time.Millisecond).UTC()
	return k, secret, changeOne(ErrKeyExists)(tx.ExecContext(ctx, `INSERT INTO access_keys (id, tenant, name, scope, per_second, hash, prefix, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, k.ID, k.Tenant, k.Name, k.Scope, k.PerSecond, hashKey(secret), k.Prefix, millis(k.CreatedAt)))
}

const revokeKeys = "UPDATE access_keys SET revoked_at = coalesce(nullif(revoked_at, 0), ?) WHERE tenant = ?"

// RevokeKey makes one of a tenant's keys open nothing.
func (s *Store) RevokeKey(ctx context.Context, tenant, id string) error {
	return changeOne(ErrNoKey)(s.writer.ExecContext(ctx, revokeKeys+" AND id = ?", millis(time.Now()), tenant, id))
}

// Keys lists a tenant's keys, oldest first. A tenant has at least one.
func (s *Store) Keys(ctx context.Context, tenant string) (found []AccessKey, err error) {
	err = eachRow(ctx, s.reader, `SELECT id, name, prefix, scope, per_second, created_at, revoked_at > 0
		FROM access_keys WHERE tenant = ? ORDER BY created_at, id`, []any{tenant}, func(rows *sql.Rows) error {
		k := AccessKey{Tenant: tenant}
		var created int64
		err := rows.Scan(&k.ID, &k.Name, &k.Prefix, &k.Scope, &k.PerSecond, &created, &k.Revoked)
		k.CreatedAt = time.UnixMilli(created).UTC()
		found = append(found, k)
		return err
	})
	if err == nil && len(found) == 0 {
		return nil, ErrNoTenant
	}
	return found, failed("read keys", err)
}

// A Grant is what a key opens.
type Grant struct {
	Tenant, TenantName, OnLoop string
	KeyID, KeyName, Scope      string
	PerSecond                  int
}

// GrantOf returns what a secret opens, or [ErrNoTenant] if it is unknown or revoked.
func (s *Store) GrantOf(ctx context.Context, secret string) (g Grant, err error) {
	// Every request with a key asks this, and compiling it costs more than running it.
	query, err := s.grants.compiled(ctx, s.reader, `SELECT t.id, t.name, t.on_loop, k.id, k.name, k.scope, k.per_second
		FROM access_keys k JOIN tenants t ON t.id = k.tenant WHERE k.hash = ? AND k.revoked_at = 0`)
	if err == nil {
		err = query.QueryRowContext(ctx, hashKey(secret)).Scan(&g.Tenant, &g.TenantName, &g.OnLoop, &g.KeyID, &g.KeyName, &g.Scope, &g.PerSecond)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return g, ErrNoTenant
	}
	return g, failed("check a key", err)
}
