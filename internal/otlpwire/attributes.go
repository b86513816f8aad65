package otlpwire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// personal has the attributes that name a person or an account. The opaque
// user.id and enduser.id are not among them: they tell who returns.
var personal = map[string]bool{
	"user.email": true, "user.name": true, "user.full_name": true, "user.account_id": true, "user.account_uuid": true,
	"enduser.email": true, "enduser.name": true, "organization.id": true, "process.owner": true,
}

// A flattener converts the attributes of one export, and keeps count of their size.
type flattener struct {
	size int
	text bytes.Buffer
}

// attributes returns own, with the gaps filled from inherited.
func (f *flattener) attributes(own pcommon.Map, inherited event.Attributes) event.Attributes {
	if own.Len()+len(inherited) == 0 {
		return nil
	}
	all := make(event.Attributes, own.Len()+len(inherited))
	maps.Copy(all, inherited)
	for name, value := range own.All() {
		if !personal[name] && value.Type() != pcommon.ValueTypeEmpty {
			all[name] = f.encode(value)
		}
	}
	for name, value := range all {
		const perEntry = 32
		f.size += perEntry + len(name) + len(value)
	}
	return all
}

func (f *flattener) checkSize() error {
	if f.size > maxFlatBytes {
		return fmt.Errorf("%w: with its resource's repeated for each item, its attributes are over the limit of %d bytes", ErrTooLarge, maxFlatBytes)
	}
	return nil
}

func (f *flattener) encode(value pcommon.Value) json.RawMessage {
	f.text.Reset()
	encoder := json.NewEncoder(&f.text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain(value, maxDepth)) // plain gives only what JSON can hold.
	return bytes.Clone(bytes.TrimSpace(f.text.Bytes()))
}

// plain returns a value for encoding/json. What lies deeper than depth becomes null.
func plain(value pcommon.Value, depth int) any {
	switch kind := value.Type(); {
	case depth < 0:
		return nil
	case kind == pcommon.ValueTypeMap:
		members := make(map[string]any, value.Map().Len())
		for name, member := range value.Map().All() {
			if !personal[name] {
				members[name] = plain(member, depth-1)
			}
		}
		return members
	case kind == pcommon.ValueTypeSlice:
		elements := make([]any, value.Slice().Len())
		for i, element := range value.Slice().All() {
			elements[i] = plain(element, depth-1)
		}
		return elements
	case kind == pcommon.ValueTypeDouble && (math.IsNaN(value.Double()) || math.IsInf(value.Double(), 0)):
		return fmt.Sprint(value.Double())
	}
	return value.AsRaw()
}
