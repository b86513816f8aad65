package recorder

import (
	"context"
	"sync"
)

// maxRemembered is how many values a [turns] keeps while nobody uses them.
const maxRemembered = 1000

// turns gives each key's value to one caller at a time. A value that is not in
// use may be forgotten, and is then zero again.
type turns[K comparable, V any] struct {
	mu    sync.Mutex
	byKey map[K]*turn[V]
}

type turn[V any] struct {
	taken chan struct{}
	// callers counts the holder and those who wait.
	callers int
	value   V
}

func (t *turns[K, V]) take(ctx context.Context, key K) (value *V, release func(), err error) {
	own := t.join(key)
	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		own.callers--
	}
	select {
	case own.taken <- struct{}{}:
		return &own.value, func() { <-own.taken; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, nil, ctx.Err()
	}
}

func (t *turns[K, V]) join(key K) *turn[V] {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[K]*turn[V]{}
	}
	if t.byKey[key] == nil {
		for other, idle := range t.byKey {
			if len(t.byKey) < maxRemembered {
				break
			}
			if idle.callers == 0 {
				delete(t.byKey, other)
			}
		}
		t.byKey[key] = &turn[V]{taken: make(chan struct{}, 1)}
	}
	t.byKey[key].callers++
	return t.byKey[key]
}
