package claudecode

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A value is the text of one JSON value, or empty for a missing one. Most of a
// transcript is long strings that nobody asks for, so a value jumps from quote
// to quote and unescapes on demand, where gjson's iterator visits every byte.
type value string

func (v value) isObject() bool { return v != "" && v[0] == '{' }
func (v value) isArray() bool  { return v != "" && v[0] == '[' }
func (v value) isString() bool { return len(v) > 1 && v[0] == '"' }
func (v value) isTrue() bool   { return v == "true" }

func (v value) get(path string) gjson.Result { return gjson.Get(string(v), path) }

// count is zero for anything but a positive number.
func (v value) count() int64 {
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return max(n, 0)
	}
	return max(gjson.Parse(string(v)).Int(), 0)
}

// members visits an object's members, up to any damage.
func (v value) members(yield func(string, value) bool) {
	if !v.isObject() {
		return
	}
	for key, rest := v[1:].next(); key.isString(); key, rest = rest.next() {
		var member value
		if member, rest = rest.next(); member == "" || !yield(string(key[1:len(key)-1]), member) {
			return
		}
	}
}

func (v value) member(name string) value {
	for key, member := range v.members {
		if key == name {
			return member
		}
	}
	return ""
}

// elements visits an array's elements, up to any damage.
func (v value) elements(yield func(value) bool) {
	if !v.isArray() {
		return
	}
	for element, rest := v[1:].next(); element != "" && yield(element); {
		element, rest = rest.next()
	}
}

// next cuts the first whole value from the inside of an object or array.
func (v value) next() (first, rest value) {
	for v != "" && isSeparator(v[0]) {
		v = v[1:]
	}
	end := 0
	switch {
	case v != "" && v[0] == '"':
		end = v.stringEnd(0)
	case v.isObject(), v.isArray():
		end = v.nestedEnd()
	default:
		for end < len(v) && !isSeparator(v[end]) && v[end] != '}' && v[end] != ']' {
			end++
		}
	}
	return v[:end], v[end:]
}

func isSeparator(c byte) bool { return c == ',' || c == ':' || c <= ' ' }

// stringEnd is the index after the string that opens at start, or 0 if it never closes.
func (v value) stringEnd(start int) int {
	for i := start + 1; ; i++ {
		n := strings.IndexByte(string(v[i:]), '"')
		if n < 0 {
			return 0
		}
		i += n
		escapes := 0
		for v[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

// nestedEnd is the index after the object or array that v opens with, or 0 if it never closes.
func (v value) nestedEnd() int {
	depth := 0
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			if i = v.stringEnd(i) - 1; i < 0 {
				return 0
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// str is a string's content, which may share the line's memory.
func (v value) str() string {
	content, _ := v.unquote()
	return content
}

// text is a string's content in memory of its own.
func (v value) text() string {
	content, copied := v.unquote()
	if copied {
		return content
	}
	return strings.Clone(content)
}

// unquote copies the runs between escapes whole, and leaves a string that has
// a \u escape to gjson from there on.
func (v value) unquote() (content string, copied bool) {
	if !v.isString() {
		return "", false
	}
	const escaped, plain = `nt"\r/bf`, "\n\t\"\\\r/\b\f"
	rest := string(v[1 : len(v)-1])
	var out strings.Builder
	for n := strings.IndexByte(rest, '\\'); n >= 0 && n+1 < len(rest); n = strings.IndexByte(rest, '\\') {
		out.Grow(len(rest))
		out.WriteString(rest[:n])
		if which := strings.IndexByte(escaped, rest[n+1]); which >= 0 {
			out.WriteByte(plain[which])
			rest = rest[n+2:]
		} else {
			rest = gjson.Parse(`"` + rest[n:] + `"`).Str
			break
		}
	}
	if out.Cap() == 0 {
		return rest, false
	}
	out.WriteString(rest)
	return out.String(), true
}
