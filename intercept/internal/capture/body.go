package capture

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// maxPooled is the size of the largest buffer that is used again.
const maxPooled = 2 << 20

// A requestBody passes a request's bytes on, and gives its exchange a copy
// once it has them all.
type requestBody struct {
	io.ReadCloser
	exchange *Exchange
	length   int64

	// A transport may close a body while it reads it.
	mu   sync.Mutex
	copy *bytes.Buffer
	over bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.keep(p[:n], errors.Is(err, io.EOF))
	return n, err
}

func (b *requestBody) keep(data []byte, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.over {
		return
	}
	r := b.exchange.recorder
	if b.copy == nil {
		b.copy = r.buffer()
		b.copy.Grow(int(min(max(b.length, 0), maxPooled)))
	}
	if max(b.length, int64(b.copy.Len()+len(data))) > maxRequest || !r.requests.take(len(data)) {
		r.dropped.Add(1)
		b.drop()
		b.exchange.left(nil)
		return
	}
	b.copy.Write(data)
	if last || (b.length > 0 && int64(b.copy.Len()) == b.length) {
		b.exchange.left(b.copy)
		b.copy, b.over = nil, true
	}
}

func (b *requestBody) drop() {
	b.exchange.recorder.recycle(b.copy)
	b.copy, b.over = nil, true
}

func (b *requestBody) discard() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop()
}

func (b *requestBody) Close() error {
	b.discard()
	return b.ReadCloser.Close()
}

func (r *Recorder) buffer() *bytes.Buffer {
	if buffer, ok := r.buffers.Get().(*bytes.Buffer); ok {
		return buffer
	}
	return new(bytes.Buffer)
}

// recycle frees the copy of a request, if there is one.
func (r *Recorder) recycle(buffer *bytes.Buffer) {
	if buffer == nil {
		return
	}
	r.requests.give(buffer.Len())
	if buffer.Cap() <= maxPooled {
		buffer.Reset()
		r.buffers.Put(buffer)
	}
}

// A responseBody passes a response's bytes on, and queues a copy.
type responseBody struct {
	io.ReadCloser
	exchange *Exchange
}

func (b responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	x := b.exchange
	if n > 0 && !x.response.put(piece{data: bytes.Clone(p[:n]), at: time.Now()}) {
		x.recorder.dropped.Add(1)
		x.end(errUnseen)
	}
	if err != nil {
		x.end(err)
	}
	return n, err
}

func (b responseBody) Close() error {
	b.exchange.end(context.Canceled)
	return b.ReadCloser.Close()
}
