//go:build !race

package compat_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/compat"
)

func TestConfigKeysAreKept(t *testing.T) {
	s := compat.Surface{}
	addSetting(s, "", reflect.ValueOf(amp.DefaultConfig()))
	s.Hold(t, "testdata/config.txt")
}

func addSetting(s compat.Surface, key string, value reflect.Value) {
	within := func(name string) string { return strings.TrimPrefix(key+"."+name, ".") }
	switch {
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			name := within(field.Tag.Get("koanf"))
			addSetting(s, name, inner)
			for variable := range strings.FieldsFuncSeq(field.Tag.Get("env"), func(r rune) bool { return r == ',' }) {
				s.Promise("%s is also set by %s", name, variable)
			}
		}
	case value.Kind() == reflect.Map && value.Len() > 0:
		for name, inner := range value.Seq2() {
			addSetting(s, within(name.String()), inner)
		}
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
		addSetting(s, key+"[]", reflect.Zero(value.Type().Elem()))
	default:
		s.Promise("%s %s defaults to %q", key, value.Type(), fmt.Sprint(value))
	}
}

func TestEventsAndRecordsAreKept(t *testing.T) {
	s := compat.Surface{}
	for _, kind := range append(event.Types(), event.TypeInit) {
		var e event.Event
		check(t, json.Unmarshal(fmt.Appendf(nil, `{"type":%q,"data":{}}`, kind), &e))
		addShape(t, s, string(kind), reflect.TypeOf(e.Data))
	}
	addShape(t, s, "event", reflect.TypeFor[event.Event]())
	addShape(t, s, "record", reflect.TypeFor[event.Record]())
	s.Hold(t, "testdata/events.txt")
}

// addShape tells the JSON of a type: what a full value has, and what even an empty one has.
func addShape(t *testing.T, s compat.Surface, subject string, of reflect.Type) {
	value := reflect.New(of)
	encoded := func() gjson.Result { return gjson.ParseBytes(must(json.Marshal(value.Interface()))(t)) }
	visitJSON(subject, encoded(), func(path string, _ gjson.Result) { s.Promise("%s is always there", path) })
	fill(value.Elem(), map[reflect.Type]bool{})
	visitJSON(subject, encoded(), func(path string, found gjson.Result) {
		if found.Type != gjson.Null {
			s.Promise("%s is a %T", path, found.Value())
		}
	})
}

func visitJSON(path string, value gjson.Result, visit func(string, gjson.Result)) {
	if value.Type != gjson.JSON {
		visit(path, value)
	} else if value.IsArray() {
		visitJSON(path+"[]", value.Get("0"), visit)
	}
	for name, member := range value.Map() {
		visitJSON(path+"."+name, member, visit)
	}
}

// fill leaves no field empty, but for interfaces and a type within itself.
func fill(value reflect.Value, within map[reflect.Type]bool) {
	if within[value.Type()] {
		return
	}
	within[value.Type()] = true
	defer delete(within, value.Type())
	switch {
	case value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[time.Time]():
		for field, inner := range value.Fields() {
			if field.IsExported() || field.Anonymous {
				fill(inner, within)
			}
		}
	case value.Kind() == reflect.Struct:
		value.Set(reflect.ValueOf(time.Unix(1, 0)))
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes([]byte(`{"any":1}`))
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), within)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), within)
	case value.Kind() == reflect.Map:
		key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		fill(key, within)
		fill(item, within)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, item)
	case value.Kind() == reflect.String:
		value.SetString("*")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt() || value.CanUint() || value.CanFloat():
		value.Set(reflect.ValueOf(1).Convert(value.Type()))
	}
}
