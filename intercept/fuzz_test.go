package intercept

import (
	"cmp"
	"net"
	"net/url"
	"testing"
)

// A target matches the host that it names, and not one that only ends or begins like it.
func FuzzTarget(f *testing.F) {
	for _, entry := range []string{"LLM.example.com.", "*.example.com", "10.0.0.5:8443", "::1", "[fe80::1]:80"} {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		targets, err := parseTargets([]string{entry})
		if err != nil {
			return
		}
		got := targets[0]
		matches := func(host string) bool {
			return got.matches(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, cmp.Or(got.port, "443"))})
		}
		if matches(got.host) == got.subdomains || matches("a."+got.host) != got.subdomains || matches("a"+got.host) || matches(got.host+".evil.test") {
			t.Fatalf("%q is read as %+v", entry, got)
		}
	})
}
