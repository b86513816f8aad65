package web

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/server"
)

const ownerToken = "made-up-token"

type site struct{ http.Handler }

func newSite(auth string) site {
	return site{server.New(server.Options{Token: ownerToken, Auth: auth, Page: Page, Routes: Routes(ownerToken)})}
}

// send takes headers as names and values in turn.
func (s site) send(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost:9527"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return answer
}

func (s site) issue() string {
	return gjson.Get(s.send("POST", "/api/tickets", "", "Authorization", "Bearer "+ownerToken).Body.String(), "ticket").Str
}

func (s site) signsIn(ticket string, headers ...string) bool {
	return strings.Contains(s.send("POST", "/api/tickets/redeem", `{"ticket":"`+ticket+`"}`, headers...).Body.String(), ownerToken)
}

func TestOnlyABrowserGetsThePage(t *testing.T) {
	for accept, want := range map[string]string{"text/html,*/*;q=0.8": "text/html", "*/*": "text/plain", "": "text/plain"} {
		if got := newSite("history").send("GET", "/", "", "Accept", accept).Header().Get("Content-Type"); !strings.HasPrefix(got, want) {
			t.Errorf("Accept %q got %q, want %s", accept, got, want)
		}
	}
	if got := newSite("all").send("GET", "/", "", "Accept", "text/html", "Upgrade", "websocket", "Connection", "Upgrade").Code; got != http.StatusUnauthorized {
		t.Errorf("a feed that accepts HTML got %d with no token", got)
	}
}

func TestThePageAndItsFilesLoadBeforeSigningIn(t *testing.T) {
	s := newSite("all")
	page := s.send("GET", "/", "", "Accept", "text/html")
	if header := page.Header(); header.Get("Cache-Control") != "no-store" || !strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the page's headers are %v", header)
	}
	files := regexp.MustCompile(`/ui/[^"]+`).FindAllString(page.Body.String(), -1)
	if len(files) != len(assetTypes) {
		t.Fatalf("the page names %q", files)
	}
	for _, file := range files {
		plain := s.send("GET", file, "")
		if plain.Code != http.StatusOK || !strings.Contains(plain.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s answered %d with %v", file, plain.Code, plain.Header())
		}
		packed, err := gzip.NewReader(s.send("GET", file, "", "Accept-Encoding", "gzip, br").Body)
		if err != nil {
			t.Fatal(err)
		}
		if unpacked, _ := io.ReadAll(packed); string(unpacked) != plain.Body.String() {
			t.Errorf("%s differs when compressed", file)
		}
	}
	for _, file := range []string{"/ui/old.js", "/ui/index.html", "/ui/..%2Fdist%2F" + strings.TrimPrefix(files[0], "/ui/")} {
		if got := s.send("GET", file, ""); got.Code != http.StatusNotFound || got.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s answered %d with %v", file, got.Code, got.Header())
		}
	}
}

func TestOnlyTheOwnerGetsATicket(t *testing.T) {
	if got := newSite("none").send("POST", "/api/tickets", "").Code; got != http.StatusUnauthorized {
		t.Errorf("got %d with no token", got)
	}
}

func TestATicketSignsInOnceAndFromThePageAlone(t *testing.T) {
	s := newSite("all")
	ticket := s.issue()
	if s.signsIn("") || s.signsIn(ticket[1:]) || s.signsIn(ticket, "Origin", "http://localhost:3000") {
		t.Error("a wrong ticket or another origin got the token")
	}
	if first, second := s.signsIn(ticket), s.signsIn(ticket); !first || second {
		t.Errorf("first use %t, second use %t", first, second)
	}
}

func TestATicketExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite("history")
		early, late := s.issue(), s.issue()
		time.Sleep(ticketLife - time.Second)
		inTime := s.signsIn(early)
		time.Sleep(time.Second)
		if tooLate := s.signsIn(late); !inTime || tooLate {
			t.Errorf("in time %t, too late %t", inTime, tooLate)
		}
	})
}

func TestOneTicketTooManyEndsTheOldest(t *testing.T) {
	s := newSite("history")
	oldest, second := s.issue(), s.issue()
	for range maxTickets - 1 {
		s.issue()
	}
	if s.signsIn(oldest) || !s.signsIn(second) {
		t.Error("the oldest was not the one to end")
	}
}
