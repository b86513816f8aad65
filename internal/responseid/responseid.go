// Package responseid decides which of a provider's response ids can be a model
// call's key. An agent's files and its traffic must agree on that, or one call
// would count under two keys.
package responseid

import "strings"

// Key returns id, or nothing if different calls may share it. Ollama's
// compatible route draws its ids from a thousand numbers.
func Key(id string) string {
	if number, ok := strings.CutPrefix(id, "chatcmpl-"); ok && len(number) <= 3 && strings.Trim(number, "0123456789") == "" {
		return ""
	}
	return id
}
