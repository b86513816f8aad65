package server

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A tooFastError refuses a request that may be made again after wait.
type tooFastError struct {
	reason string
	wait   time.Duration
}

func (e tooFastError) Error() string { return e.reason }

// A throttle holds this process's rate limits. Its zero value is ready.
type throttle struct {
	mu        sync.Mutex
	keys      recent[string, *rate.Limiter]
	addresses recent[netip.Addr, *rate.Limiter]
	// proven has the keys that were right. They go on working from an address
	// that a stale client beside them has used up.
	proven recent[attempt, bool]
}

// An attempt is one key from one address.
type attempt struct {
	from netip.Addr
	key  [sha256.Size]byte
}

// spend counts one request against a key.
func (t *throttle) spend(keyID string, perSecond int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	bucket, known := t.keys.get(keyID)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond*burstSeconds)
		t.keys.put(keyID, bucket)
	}
	if wait := waitFor(bucket); wait > 0 {
		return tooFastError{fmt.Sprintf("Too many requests: this key's limit is %d a second", perSecond), wait}
	}
	bucket.Allow()
	return nil
}

// mayTry refuses before the key is looked at, so that a refusal tells nothing of it.
func (t *throttle) mayTry(a attempt) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	proven, _ := t.proven.get(a)
	if bucket, known := t.addresses.get(a.from); known && !proven {
		if wait := waitFor(bucket); wait > 0 {
			return tooFastError{"Too many wrong keys have come from this address", wait}
		}
	}
	return nil
}

// tried notes whether an attempt's key was right.
func (t *throttle) tried(a attempt, right bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if proven, _ := t.proven.get(a); proven != right {
		t.proven.put(a, right)
	}
	if right {
		return
	}
	bucket, known := t.addresses.get(a.from)
	if !known {
		bucket = rate.NewLimiter(wrongKeysPerSecond, wrongKeyBurst)
		t.addresses.put(a.from, bucket)
	}
	bucket.Allow()
}

// waitFor returns how long it is until bucket allows a request.
func waitFor(bucket *rate.Limiter) time.Duration {
	return time.Duration((1 - bucket.Tokens()) / float64(bucket.Limit()) * float64(time.Second))
}

// addressOf returns where a request comes from. For IPv6 that is its /64, all
// of which one machine may have.
func (s *Server) addressOf(r *http.Request) netip.Addr {
	address := parseAddress(r.RemoteAddr)
	if s.opts.BehindProxy {
		address = cmp.Or(forwardedFor(r), address)
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

// forwardedFor returns the client's address as a proxy gives it, or zero. The
// proxy wrote the last entry. The client may have written the others.
func forwardedFor(r *http.Request) netip.Addr {
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	return parseAddress(strings.TrimSpace(hops[strings.LastIndex(hops, ",")+1:]))
}

// parseAddress takes an IP address with or without a port, and gives zero for anything else.
func parseAddress(text string) netip.Addr {
	bare, _ := netip.ParseAddr(text)
	withPort, _ := netip.ParseAddrPort(text)
	return cmp.Or(bare, withPort.Addr())
}

// recent is a map of at most maxThrottled entries, which forgets those that
// have long not been used.
type recent[K comparable, V any] struct{ newer, older map[K]V }

func (m *recent[K, V]) get(key K) (V, bool) {
	value, found := m.newer[key]
	if !found {
		if value, found = m.older[key]; found {
			m.put(key, value)
		}
	}
	return value, found
}

func (m *recent[K, V]) put(key K, value V) {
	if m.newer == nil || len(m.newer) >= maxThrottled/2 {
		m.older, m.newer = m.newer, map[K]V{}
	}
	m.newer[key] = value
}
