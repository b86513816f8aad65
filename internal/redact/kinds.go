package redact

import (
	"slices"
	"strings"
)

// blobRun is how much unbroken base64 before a key's prefix makes that an
// accident, as in an image or in encrypted reasoning.
const blobRun = 64

var blob = classOf(letters + digits + "-_+/")

// Kinds names the kinds of credential in s, such as "github_token", each once
// and in order of appearance. The names come from a fixed list, never from s.
func Kinds(s string) (kinds []string) {
	for at := nextAnchor(s, 0, len(s)); at < len(s); {
		next := at + 1
		if secret, kind := secretAt(s, at); secret.found() {
			next = secret.end
			// A name says only that its value is a secret, and the value's shape says which.
			if shaped := shapeIn(s, secret); shaped != "" {
				kind = shaped
			}
			if !slices.Contains(kinds, kind) && !inBlob(s, at, secret) {
				kinds = append(kinds, kind)
			}
		}
		at = nextAnchor(s, next, len(s))
	}
	return kinds
}

// shapeIn is the kind that a credential's own start tells, if any.
func shapeIn(s string, secret span) string {
	if secret.end-secret.start < len("sk-") {
		return ""
	}
	found, kind := secretAt(s[:secret.end], secret.start)
	if !found.found() || found.start != secret.start {
		return ""
	}
	return kind
}

func inBlob(s string, at int, secret span) bool {
	before := s[max(0, at-blobRun):at]
	if strings.HasPrefix(s[at:], blockStart) {
		return false
	}
	return len(blob.sample(before, 0, blobRun)) == blobRun ||
		secret.start == at && secret.end-secret.start > 8*blobRun && among(byteAt(s, at-1), "-_+/")
}
