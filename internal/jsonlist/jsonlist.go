// Package jsonlist bounds the lists of a JSON text before it is decoded.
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

// ErrTooMany is the cause of every error of [Check].
var ErrTooMany = errors.New("too many list elements")

// Check fails if the lists of text, at any depth, have over limit elements in
// all. It allocates nothing, and does not judge whether text is valid.
func Check(text []byte, limit int) error {
	if len(text) <= limit || bytes.Count(text, []byte(","))+bytes.Count(text, []byte("[")) <= limit || count(text) <= limit {
		return nil
	}
	return fmt.Errorf("%w: the limit is %d", ErrTooMany, limit)
}

// count takes each value in a list or an object, less the members of objects, which have a colon.
func count(text []byte) (elements int) {
	var last byte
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
		case '[', '{', ',':
			elements++
		case ':':
			if last == '"' {
				elements--
			}
		case ']', '}':
			if last == '[' || last == '{' {
				elements--
			}
		}
		last = c
	}
	return elements
}
