package scripted

import (
	"compress/gzip"
	"io"
	"net/http"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// EncodingHeader in a request asks for an answer in "gzip", "br" or "zstd".
// Accept-Encoding is ignored, so that a test decides and not the client.
const EncodingHeader = "X-Scripted-Encoding"

type compressor interface {
	io.WriteCloser
	Flush() error
}

type compressedWriter struct {
	http.ResponseWriter
	body compressor
}

// compressed returns a writer of that encoding, and the function that ends its body.
func compressed(w http.ResponseWriter, encoding string) (http.ResponseWriter, func()) {
	var body compressor
	switch encoding {
	case "gzip":
		body = gzip.NewWriter(w)
	case "br":
		body = brotli.NewWriter(w)
	case "zstd":
		body, _ = zstd.NewWriter(w) // Only an option can be refused.
	default:
		return w, func() {}
	}
	w.Header().Set("Content-Encoding", encoding)
	return compressedWriter{w, body}, func() { _ = body.Close() }
}

func (w compressedWriter) Write(plain []byte) (int, error) { return w.body.Write(plain) }

// FlushError is what [http.ResponseController] calls.
func (w compressedWriter) FlushError() error {
	if err := w.body.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}
