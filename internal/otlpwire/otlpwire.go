// Package otlpwire decodes the bodies of OTLP exports, in protobuf and in JSON.
//
// It flattens them: a span or log record gets its resource's attributes where it
// has none of that name, and attributes that name a person are left out.
package otlpwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// An Encoding is one of OTLP's two, by its media type.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

const (
	// maxItems is how many spans or log records an export may have, with their resources and scopes.
	maxItems = 100_000
	// maxParts is how many elements its lists may have in all: those, attributes, events, links and values.
	maxParts = 1_000_000
	// maxFlatBytes bounds its attributes once each item has its resource's.
	maxFlatBytes = 128 << 20
	// maxDepth is how deeply an attribute's value may be nested.
	maxDepth = 32
)

// ErrTooLarge is the cause of an error for an export that is past a limit.
var ErrTooLarge = errors.New("the export is too large")

// Rejected tells of the items that were left out of an export that was otherwise read.
type Rejected struct {
	Count int
	// First is why the first of them was.
	First error
}

// Add counts one more item.
func (r *Rejected) Add(cause error) {
	if r.Count++; r.First == nil {
		r.First = cause
	}
}

func decode[T any](data []byte, e Encoding, item message, fromProtobuf, fromJSON func([]byte) (T, error)) (export T, err error) {
	name, count, read := "protobuf", item.countInProtobuf, fromProtobuf
	if e == JSON {
		name, count, read = "JSON", countInJSON, fromJSON
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		// OpenTelemetry's reader has no limit on depth, and overlooks what follows the first value.
		err = json.Unmarshal(data, &struct{}{})
	}
	if err == nil {
		if err := count(data); err != nil {
			return export, err
		}
		export, err = read(data)
	}
	if err != nil {
		err = fmt.Errorf("not an OTLP export in %s: %w", name, err)
	}
	return export, err
}

func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.AsTime()
}
