package trust

import (
	"net/url"
	"strings"
	"testing"
)

// What is shown of an address has neither its password nor its query.
func FuzzAddress(f *testing.F) {
	f.Add("https", "Example.com.:443", "/v1/chat")
	f.Add("", "[::1]:80", "/%zz")
	f.Add("postgres", "bad host", "")
	f.Fuzz(func(t *testing.T, scheme, host, path string) {
		const secret = "hunter2"
		if strings.Contains(scheme+host+path, secret) {
			return
		}
		u := url.URL{Scheme: scheme, User: url.UserPassword("me", secret), Host: host, Path: path, RawQuery: "key=" + secret}
		if _, err := url.Parse(scheme + "://h"); err != nil || strings.ContainsAny(scheme, ":/?#") {
			u.Scheme = ""
		}
		given := strings.TrimPrefix(u.String(), "//")
		if a := parseAddress(given); len(given) < maxText && strings.Contains(a.text+a.host+a.path, secret) {
			t.Fatalf("%q is shown as %+v", given, a)
		}
	})
}
