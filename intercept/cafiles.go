package intercept

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// CAFile is the name of the CA's certificate in its folder.
const CAFile = "ca.pem"

const (
	// keyFile holds the certificate too, so that one rename replaces both.
	keyFile    = "ca-key.pem"
	keyWarning = "The private key of amp's local CA. Keep it to yourself.\n"
	lockFile   = "ca.lock"

	damagedSuffix = ".damaged"
)

// openCA returns the CA in dir. It makes one on first use, and again if hosts
// are outside its constraints or it nears its expiry. Several processes may
// call it at once. With an empty dir the CA is kept in memory.
func openCA(dir string, hosts []string) (*authority, error) {
	ca, err := loadCA(dir, hosts, time.Now())
	if err != nil {
		return nil, fmt.Errorf("load the proxy's CA: %w", err)
	}
	return ca, nil
}

func loadCA(dir string, hosts []string, now time.Time) (*authority, error) {
	targets, err := parseTargets(hosts)
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return (*authority)(nil).renewed(targets, now)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	stored, err := readCA(filepath.Join(dir, keyFile))
	if err != nil {
		return nil, err
	}
	ca, err := stored.renewed(targets, now)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(ca.key)
	if err != nil {
		return nil, err
	}
	if err := keep(filepath.Join(dir, keyFile), slices.Concat([]byte(keyWarning), encodePEM("PRIVATE KEY", key), ca.certPEM())); err != nil {
		return nil, err
	}
	return ca, keep(filepath.Join(dir, CAFile), ca.certPEM())
}

// readCA returns nil if there is none yet, or a damaged one, which it puts aside.
func readCA(path string) (*authority, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, os.Rename(path, path+damagedSuffix)
	}
	return &authority{cert: pair.Leaf, key: pair.PrivateKey.(crypto.Signer)}, nil
}

// diagnoseCA tells of a key that was put aside, for as long as it is there.
func diagnoseCA(dir string) []adapter.Finding {
	path := filepath.Join(dir, keyFile+damagedSuffix)
	if _, err := os.Stat(path); dir == "" || err != nil {
		return nil
	}
	return []adapter.Finding{{
		Subject: "proxy", Problem: true,
		Message: "a new CA was made, since the old one's key was damaged. It is kept as " + path,
		Advice:  "Restart the agents that trusted the old CA, and delete that file.",
	}}
}

// keep sees to it that an owner-only file holds text. No reader sees half of it.
func keep(path string, text []byte) error {
	if held, err := os.ReadFile(path); err == nil && bytes.Equal(held, text) {
		return os.Chmod(path, 0o600)
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
