// Package httpio is the HTTP that every API and sender of amp's speaks alike.
package httpio

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// WriteTimeout is how long a client has to take each write.
const WriteTimeout = 10 * time.Second

// ErrEncoding is why [ReadBody] refuses a body that it cannot decompress.
var ErrEncoding = errors.New("the Content-Encoding must be gzip, or none")

// ReadBody returns a request's body, which may be in gzip. One that is over limit
// bytes once decompressed fails with an [http.MaxBytesError].
func ReadBody(r *http.Request, limit int64) (data []byte, err error) {
	body := r.Body
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	default:
		return nil, ErrEncoding
	}
	return io.ReadAll(http.MaxBytesReader(nil, body, limit))
}

// A Timed gives the client [WriteTimeout] to take each write.
type Timed struct{ http.ResponseWriter }

func (t Timed) Write(data []byte) (int, error) {
	// In process there is no connection, and so no deadline.
	_ = http.NewResponseController(t.ResponseWriter).SetWriteDeadline(time.Now().Add(WriteTimeout))
	return t.ResponseWriter.Write(data)
}

// Write answers with a whole body.
func Write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = Timed{w}.Write(body) // It fails only if the client has gone.
}

// WriteJSON answers with a value. If that cannot be encoded, it writes nothing
// and returns why.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		Write(w, status, "application/json", append(text, '\n'))
	}
	return err
}

// Reply answers with a value, or with a 500 if that cannot be encoded.
func Reply(w http.ResponseWriter, status int, value any) {
	if err := WriteJSON(w, status, value); err != nil {
		Refuse(w, http.StatusInternalServerError, "encode reply: "+err.Error())
	}
}

// Refuse answers with an error in amp's own shape.
func Refuse(w http.ResponseWriter, status int, message string) {
	_ = WriteJSON(w, status, map[string]string{"error": message}) // Strings always encode.
}

// RetryAfter is the wait that a response asks for, in seconds or by a date.
// Anything else is no wait.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // Too many gives the most.
	return time.Duration(seconds) * time.Second
}
