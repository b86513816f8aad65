package otlpwire

import (
	"encoding/binary"

	"github.com/tidwall/gjson"
)

// Items are counted before they are decoded, since an empty one takes two bytes
// to send and hundreds to hold.

// itemDepth is the number of lists around an item: of resources, of scopes, and its own.
const itemDepth = 3

func countInJSON(data []byte) int { return countLists(gjson.ParseBytes(data), itemDepth) }

func countLists(object gjson.Result, depth int) (n int) {
	for _, member := range object.ForEach {
		if !member.IsArray() {
			continue
		}
		for _, element := range member.ForEach {
			if n++; n > maxItems {
				return n
			}
			if depth > 1 {
				n += countLists(element, depth-1)
			}
		}
	}
	return n
}

func countInProtobuf(data []byte) int { return countFields(data, [itemDepth]uint64{1, 2, 2}, 0) }

// countFields follows the fields with the numbers in path. It stops at what is
// malformed, which the decoder then refuses.
func countFields(message []byte, path [itemDepth]uint64, depth int) (n int) {
	const varint, fixed64, sized, fixed32 = 0, 1, 2, 5
	for len(message) > 0 && n <= maxItems {
		tag, width := binary.Uvarint(message)
		if width <= 0 {
			break
		}
		message = message[width:]
		var size uint64
		switch tag & 7 {
		case varint:
			_, width = binary.Uvarint(message)
		case sized:
			size, width = binary.Uvarint(message)
		case fixed64:
			size, width = 8, 0
		case fixed32:
			size, width = 4, 0
		default:
			continue // The start or end of a group has no value.
		}
		if width < 0 || size > uint64(len(message[width:])) {
			break
		}
		value := message[width:][:size]
		message = message[width:][size:]
		if tag == path[depth]<<3|sized {
			if n++; depth+1 < itemDepth {
				n += countFields(value, path, depth+1)
			}
		}
	}
	return n
}
