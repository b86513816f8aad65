package otlpwire

import (
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"
)

// The replies are written by hand: OpenTelemetry's types for them link gRPC.

// Success returns the reply to an export that was read. In JSON, the number of
// rejected items has the name that is given: rejectedSpans or rejectedLogRecords.
func Success(e Encoding, countName string, rejected Rejected) []byte {
	switch {
	case rejected.Count == 0 && e == JSON:
		return []byte("{}")
	case rejected.Count == 0:
		return nil
	case e == JSON:
		partial := map[string]string{countName: strconv.Itoa(rejected.Count), "errorMessage": rejected.First.Error()}
		return encodeJSON(map[string]any{"partialSuccess": partial})
	}
	return appendSized(nil, 1, numberAndText(uint64(rejected.Count), rejected.First.Error())) //nolint:gosec // A count is not negative.
}

// Failure returns a google.rpc.Status. OTLP leaves its code unused.
func Failure(e Encoding, message string) []byte {
	if e == JSON {
		return encodeJSON(map[string]any{"message": message})
	}
	return appendText(nil, 2, message)
}

func encodeJSON(value map[string]any) []byte {
	text, _ := json.Marshal(value) // It holds only strings.
	return text
}

func numberAndText(number uint64, text string) []byte {
	return appendText(binary.AppendUvarint([]byte{1 << 3}, number), 2, text)
}

func appendText(message []byte, field byte, text string) []byte {
	return appendSized(message, field, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

func appendSized(message []byte, field byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(message, field<<3|2), uint64(len(value))), value...)
}
