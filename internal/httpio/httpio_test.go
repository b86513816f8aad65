package httpio

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadBodyLimitsWhatIsDecompressed(t *testing.T) {
	text := strings.Repeat("a", 1000)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write([]byte(text)); err != nil || zipper.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	read := func(encoding, body string, limit int64) ([]byte, error) {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		r.Header.Set("Content-Encoding", encoding)
		return ReadBody(r, limit)
	}
	for encoding, body := range map[string]string{"": text, "identity": text, "gzip": zipped.String(), "GZip": zipped.String()} {
		if got, err := read(encoding, body, 1000); string(got) != text || err != nil {
			t.Errorf("%q at the limit: %d bytes, %v", encoding, len(got), err)
		}
		if _, err := read(encoding, body, 999); !errors.As(err, new(*http.MaxBytesError)) {
			t.Errorf("%q past the limit: %v", encoding, err)
		}
	}
	if _, err := read("br", text, 1000); !errors.Is(err, ErrEncoding) {
		t.Errorf("another encoding: %v", err)
	}
}

func TestAReplyThatCannotBeEncodedIsAnError(t *testing.T) {
	w := httptest.NewRecorder()
	Reply(w, http.StatusOK, math.NaN())
	if w.Code != http.StatusInternalServerError || !strings.HasPrefix(w.Body.String(), `{"error":"encode reply: `) {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"": 0, "soon": 0, "-1": 0, "30": 30 * time.Second, in(time.Minute): time.Minute, in(-time.Minute): 0,
			strings.Repeat("9", 30): math.MaxUint32 * time.Second,
		} {
			if got := RetryAfter(http.Header{"Retry-After": {value}}); got != want {
				t.Errorf("%q gives %v, want %v", value, got, want)
			}
		}
	})
}
