package server

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnExposedServerOpensThePageToThisMachineAlone(t *testing.T) {
	s := New(Options{Token: "made-up", Page: func(http.ResponseWriter, *http.Request) {}})
	s.exposed = true
	for peer, want := range map[string]int{"127.0.0.1:5000": http.StatusOK, "192.0.2.1:5000": http.StatusUnauthorized} {
		request := httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
		request.RemoteAddr = peer
		request.Header.Set("Accept", "text/html")
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("%s got %d, want %d", peer, answer.Code, want)
		}
	}
}
