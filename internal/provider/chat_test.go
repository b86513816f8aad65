package provider

import (
	"net/http"
	"testing"
)

func TestIDThatRecursIsNoKey(t *testing.T) {
	for id, want := range map[string]string{"chatcmpl-7": "", "chatcmpl-998": "", "chatcmpl-B9MHDbslfkBe": "chatcmpl-B9MHDbslfkBe"} {
		d := NewDecoder(OpenAIChat, http.StatusOK, http.Header{})
		d.Event([]byte(`{"id":"` + id + `","choices":[]}`))
		if got := d.Response().ID; got != want {
			t.Errorf("%s gave the id %q, want %q", id, got, want)
		}
	}
}
