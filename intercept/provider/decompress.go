package provider

import (
	"errors"
	"fmt"
	"io"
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
