package forward

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serverAnswering(t *testing.T, status int, header ...string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(`{"error": "no\u001b[2J"}`))
	}))
	t.Cleanup(s.Close)
	return s.URL, requests
}

func postOnce(t *testing.T, o ClientOptions) error {
	c, err := NewClient(o)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Post(t.Context(), RecordsPath, "body", nil)
}

func TestTheClientStaysWithAReplicaThatWorks(t *testing.T) {
	failing, toFailing := serverAnswering(t, http.StatusServiceUnavailable)
	working, toWorking := serverAnswering(t, http.StatusOK)
	c, err := NewClient(ClientOptions{URLs: []string{failing, working}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	err = errors.Join(c.Post(t.Context(), RecordsPath, 1, nil), c.Post(t.Context(), RecordsPath, 2, nil))
	if err != nil || toFailing.Load() != 1 || toWorking.Load() != 2 {
		t.Errorf("%d and %d requests, error %v", toFailing.Load(), toWorking.Load(), err)
	}
}

func TestTheClientFollowsNoRedirect(t *testing.T) {
	elsewhere, followed := serverAnswering(t, http.StatusOK)
	url, _ := serverAnswering(t, http.StatusTemporaryRedirect, "Location", elsewhere)
	if err := postOnce(t, ClientOptions{URLs: []string{url}}); err == nil || followed.Load() != 0 || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("followed %d times, error %q", followed.Load(), err)
	}
}

func TestAPauseIsAsLongAsTheHubAsksWithinALimit(t *testing.T) {
	for asked, want := range map[string]time.Duration{"40": 40 * time.Second, "999999": maxRetryAfter, "Fri, 01 Jan 2100 00:00:00 GMT": maxRetryAfter} {
		url, _ := serverAnswering(t, http.StatusTooManyRequests, "Retry-After", asked)
		if got := Pause(1, postOnce(t, ClientOptions{URLs: []string{url}})); got != want {
			t.Errorf("Retry-After %s gives %v, want %v", asked, got, want)
		}
	}
	if first, late := Pause(1, nil), Pause(1000, nil); first > firstPause || late < longestPause/2 || late > longestPause {
		t.Errorf("pauses go from %v to %v", first, late)
	}
}

func TestTheClientTrustsTheGivenCertificate(t *testing.T) {
	s := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer s.Close()
	if err := postOnce(t, ClientOptions{URLs: []string{s.URL}}); err == nil {
		t.Error("an unknown certificate is trusted")
	}
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	for content, usable := range map[string]bool{clean: true, "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n"): true, "words": false} {
		file := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := postOnce(t, ClientOptions{URLs: []string{s.URL}, CAFile: file}); (err == nil) != usable {
			t.Errorf("with %.12q the error is %v", content, err)
		}
	}
}
