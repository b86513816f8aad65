package otlpwire

import (
	"encoding/binary"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// Lists are counted before they are decoded, since an empty element takes two bytes
// to send and hundreds to hold.

// itemDepth is the number of lists around an item: of resources, of scopes, and its own.
const itemDepth = 3

// maxNesting is how deeply messages may be nested. It is encoding/json's limit, since both decoders recurse.
const maxNesting = 10_000

var (
	errTooManyItems = fmt.Errorf("%w: it has over %d spans or log records, with their resources and scopes", ErrTooLarge, maxItems)
	errTooManyParts = fmt.Errorf("%w: it has over %d list elements, such as attributes, events and links", ErrTooLarge, maxParts)
	errTooDeep      = fmt.Errorf("not an OTLP export in protobuf: it is nested over %d deep", maxNesting)
)

func countInJSON(data []byte) error {
	switch {
	case countLists(gjson.ParseBytes(data), itemDepth) > maxItems:
		return errTooManyItems
	case jsonlist.Check(data, maxParts) != nil:
		return errTooManyParts
	}
	return nil
}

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

// A message is a type of OTLP's that holds lists, or is held in one.
type message int

const (
	noMessage message = iota
	exportMessage
	resourceItemsMessage
	scopeItemsMessage
	itemMessage // stands for spanMessage or logMessage
	spanMessage
	logMessage
	resourceMessage
	scopeMessage
	eventMessage
	linkMessage
	entityMessage
	attributeMessage
	valueMessage
	arrayMessage
	mapMessage
)

// fieldsOf gives the type of each field that is a message, by its number.
var fieldsOf = [...]map[int32]message{
	exportMessage:        {1: resourceItemsMessage},
	resourceItemsMessage: {1: resourceMessage, 2: scopeItemsMessage, 1000: scopeItemsMessage},
	scopeItemsMessage:    {1: scopeMessage, 2: itemMessage},
	spanMessage:          {9: attributeMessage, 11: eventMessage, 13: linkMessage},
	logMessage:           {5: valueMessage, 6: attributeMessage},
	resourceMessage:      {1: attributeMessage, 3: entityMessage},
	scopeMessage:         {3: attributeMessage},
	eventMessage:         {3: attributeMessage},
	linkMessage:          {4: attributeMessage},
	attributeMessage:     {2: valueMessage},
	valueMessage:         {5: arrayMessage, 6: mapMessage},
	arrayMessage:         {1: valueMessage},
	mapMessage:           {1: attributeMessage},
}

// A tally counts the lists of an export in protobuf.
type tally struct {
	item         message
	items, parts int
}

func (item message) countInProtobuf(data []byte) error {
	t := tally{item: item}
	return t.walk(data, exportMessage, 0)
}

// walk stops at what is malformed, which the decoder then refuses.
func (t *tally) walk(data []byte, of message, depth int) error {
	const varint, fixed64, sized, fixed32 = 0, 1, 2, 5
	if depth > maxNesting {
		return errTooDeep
	}
	for len(data) > 0 {
		tag, width := binary.Uvarint(data)
		if width <= 0 {
			break
		}
		data = data[width:]
		var size uint64
		switch tag & 7 {
		case varint:
			_, width = binary.Uvarint(data)
		case sized:
			size, width = binary.Uvarint(data)
		case fixed64:
			size, width = 8, 0
		case fixed32:
			size, width = 4, 0
		default:
			continue // The start or end of a group has no value.
		}
		if width < 0 || size > uint64(len(data[width:])) {
			break
		}
		value := data[width:][:size]
		data = data[width:][size:]
		if tag&7 != sized {
			continue
		}
		if err := t.take(value, of, fieldsOf[of][int32(tag>>3)], depth+1); err != nil { //nolint:gosec // The decoder cuts it so too.
			return err
		}
	}
	return nil
}

// take counts a field of parent, and all within it.
func (t *tally) take(value []byte, parent, field message, depth int) error {
	switch field {
	case noMessage:
		return nil
	case itemMessage:
		field = t.item
		fallthrough
	case resourceItemsMessage, scopeItemsMessage:
		t.items++
		t.parts++
	case attributeMessage, eventMessage, linkMessage, entityMessage:
		t.parts++
	default:
		if parent == arrayMessage {
			t.parts++
		}
	}
	switch {
	case t.items > maxItems:
		return errTooManyItems
	case t.parts > maxParts:
		return errTooManyParts
	}
	return t.walk(value, field, depth)
}
