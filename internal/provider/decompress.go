package provider

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxPlain bounds the work that a small compressed body can cause.
	maxPlain = 256 << 20
	// maxWindow is the most that RFC 9659 lets zstd use over HTTP.
	maxWindow = 8 << 20
)

var errTooLarge = errors.New("decompress: the body is over 256 MiB")

// Decompress returns the plain bytes of a body in gzip, deflate, br, zstd or
// no coding. It may wait for the first bytes of r. Reading fails past 256 MiB
// of decompressed data. Close leaves r open.
func Decompress(contentEncoding string, r io.Reader) (io.ReadCloser, error) {
	var plain io.ReadCloser
	var err error
	switch strings.ToLower(strings.TrimSpace(contentEncoding)) {
	case "", "identity":
		return io.NopCloser(r), nil
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(r)
	case "deflate":
		plain, err = zlib.NewReader(r)
	case "br":
		plain = io.NopCloser(brotli.NewReader(r))
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			plain = d.IOReadCloser()
		}
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, fmt.Errorf("decompress %q: %w", contentEncoding, err)
	}
	return &limited{ReadCloser: plain}, nil
}

// Plain is [Decompress] for a whole body. It fails past limit bytes.
func Plain(contentEncoding string, body []byte, limit int64) ([]byte, error) {
	if contentEncoding == "" {
		return body, nil
	}
	plain, err := Decompress(contentEncoding, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer func() { _ = plain.Close() }()
	if body, err = io.ReadAll(http.MaxBytesReader(nil, plain, limit)); err != nil {
		return nil, err
	}
	return body, nil
}

// Compress encodes a body in gzip or zstd. For any other coding it returns the
// body as it is, and false.
func Compress(contentEncoding string, body []byte) ([]byte, bool) {
	var out bytes.Buffer
	var w io.WriteCloser
	switch contentEncoding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // the options are valid
	default:
		return body, false
	}
	_, _ = w.Write(body) // a buffer takes everything
	_ = w.Close()
	return out.Bytes(), true
}

type limited struct {
	io.ReadCloser
	read int
}

func (l *limited) Read(p []byte) (int, error) {
	if l.read > maxPlain {
		return 0, errTooLarge
	}
	n, err := l.ReadCloser.Read(p)
	l.read += n
	return n, err
}
