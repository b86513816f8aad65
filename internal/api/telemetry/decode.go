package telemetry

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/report"
)

// decode fills a struct from a request's body by the contract's rules: an
// unknown property is a fault, a scalar is coerced to its field's type, and null
// is unset. Free values stay as JSON, which keeps large numbers and the order of keys.
func decode(r *http.Request, into any) error {
	body, err := readObject(r)
	if err != nil {
		return err
	}
	var faults report.Invalid
	target := reflect.ValueOf(into).Elem()
	fieldsOf(target.Type()).fill(target, body, &faults, func() string { return "" })
	return faults.Err()
}

// fields has the place of each of a struct's fields, by its name in JSON.
type fields map[string]int

func fieldsOf(structure reflect.Type) fields {
	places := make(fields, structure.NumField())
	for field := range structure.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		places[name] = field.Index[0]
	}
	return places
}

func (f fields) fill(target reflect.Value, object gjson.Result, faults *report.Invalid, path func() string) {
	object.ForEach(func(name, value gjson.Result) bool {
		if place, known := f[name.Str]; !known {
			faults.Add("%sproperty %.100s should not exist", path(), name.Str)
		} else if value.Type != gjson.Null {
			if want := set(target.Field(place).Addr().Interface(), value, faults); want != "" {
				faults.Add("%s%s must be %s", path(), name.Str, want)
			}
		}
		return len(*faults) < report.MaxProblems
	})
}

// set stores a value, or returns what it should have been. It copies text, so
// that an id which is kept does not keep the whole body.
func set(target any, value gjson.Result, faults *report.Invalid) (want string) {
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	switch field := target.(type) {
	case *string:
		*field = strings.Clone(text)
		return unless(value.Type != gjson.JSON, "a string")
	case *bool:
		truth, err := strconv.ParseBool(text)
		*field = truth
		return unless(err == nil, "a boolean value")
	case **float64:
		number, ok := parseNumber(text)
		*field = &number
		return unless(ok, "a number")
	case **int64:
		const exact = 1 << 53
		number, ok := parseNumber(text)
		*field = new(int64(max(-exact, min(number, exact))))
		return unless(ok && number == math.Trunc(number), "an integer number")
	case *map[string]any:
		if !value.IsObject() {
			return "an object"
		}
		*field = membersOf(value)
	case *[]report.Span:
		if !value.IsArray() {
			return "an array"
		}
		*field = spansOf(value, faults)
	case *any:
		*field = json.RawMessage(value.Raw)
	default:
		panic(fmt.Sprintf("a request has a field of type %T", target))
	}
	return ""
}

func unless(ok bool, want string) string {
	if ok {
		return ""
	}
	return want
}

func parseNumber(text string) (number float64, ok bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func membersOf(object gjson.Result) map[string]any {
	members := map[string]any{}
	object.ForEach(func(name, value gjson.Result) bool {
		members[strings.Clone(name.Str)] = json.RawMessage(value.Raw)
		return true
	})
	return members
}

// spansOf stops one past the limit, which is enough for the batch to be refused.
func spansOf(array gjson.Result, faults *report.Invalid) []report.Span {
	spans := make([]report.Span, 0, min(array.Get("#").Int(), report.MaxSpans+1))
	places := fieldsOf(reflect.TypeFor[report.Span]())
	path := func() string { return fmt.Sprintf("spans.%d.", len(spans)-1) }
	array.ForEach(func(_, value gjson.Result) bool {
		spans = append(spans, report.Span{})
		if value.IsObject() {
			places.fill(reflect.ValueOf(&spans[len(spans)-1]).Elem(), value, faults, path)
		} else {
			faults.Add("spans.%d must be an object", len(spans)-1)
		}
		return len(spans) <= report.MaxSpans && len(*faults) < report.MaxProblems
	})
	return spans
}
