// Package jsonlist bounds the lists of a JSON text, and their nesting, before it is decoded.
//
// A limit in bytes does not bound memory: an element takes two or three bytes
// to send, and up to hundreds to hold.
package jsonlist

import (
	"bytes"
	"errors"
	"fmt"
)

// MaxElements is the limit wherever a decoded element is small.
const MaxElements = 2_000_000

// maxDepth is encoding/json's.
const maxDepth = 10_000

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d", maxDepth)

// ErrTooMany is the cause of every error of [Check].
var ErrTooMany = errors.New("too many list elements")

// Check fails if the lists of text, at any depth, have over limit elements in
// all. It allocates nothing, and does not judge whether text is valid.
func Check(text []byte, limit int) error {
	if len(text) <= limit || bytes.Count(text, []byte(","))+bytes.Count(text, []byte("[")) <= limit {
		return nil
	}
	if elements, _ := measure(text); elements > limit {
		return fmt.Errorf("%w: the limit is %d", ErrTooMany, limit)
	}
	return nil
}

// CheckForGJSON is [Check] with [MaxElements], and also bounds the nesting. That
// parser recurses without a limit, and no program recovers from the end of its stack.
func CheckForGJSON(text []byte) error {
	if len(text) > maxDepth && bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > maxDepth {
		if _, deepest := measure(text); deepest > maxDepth {
			return errTooDeep
		}
	}
	return Check(text, MaxElements)
}

// measure counts each value in a list or an object, less the members of objects, which have a colon.
func measure(text []byte) (elements, deepest int) {
	var last byte
	depth := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			elements, depth = elements+1, depth+1
			deepest = max(deepest, depth)
		case ',':
			elements++
		case ':':
			if last == '"' {
				elements--
			}
		case ']', '}':
			if depth--; last == '[' || last == '{' {
				elements--
			}
		}
		last = c
	}
	return elements, deepest
}
