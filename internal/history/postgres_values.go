package history

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
)

// pgSQL numbers a query's placeholders, and drops the hint that only SQLite needs.
func pgSQL(query string) string {
	query = strings.ReplaceAll(query, sessionIndexHint, "")
	var out strings.Builder
	for count, quoted := 0, false; ; {
		i := strings.IndexAny(query, "'?")
		if i < 0 {
			return out.String() + query
		}
		out.WriteString(query[:i])
		mark, rest := query[i], query[i+1:]
		switch {
		case mark == '\'' || quoted:
			quoted = quoted != (mark == '\'')
			out.WriteByte(mark)
		case rest != "" && '1' <= rest[0] && rest[0] <= '9':
			out.WriteByte('$')
		default:
			count++
			out.WriteString("$" + strconv.Itoa(count))
		}
		query = rest
	}
}

// escapeMark is a noncharacter. With two hex digits it stands for a byte that
// PostgreSQL's text cannot hold: NUL, or one that is not UTF-8.
const escapeMark = "\uFDD0"

func escapeText(text string) []byte {
	escaped := make([]byte, 0, len(text))
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, escapeMark) {
		return append(escaped, text...)
	}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || text[:size] == escapeMark {
			size, escaped = 1, fmt.Appendf(escaped, "%s%02x", escapeMark, text[0])
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return escaped
}

func unescapeText(escaped string) string {
	plain, rest, found := strings.Cut(escaped, escapeMark)
	if !found {
		return plain
	}
	text := []byte(plain)
	for part := range strings.SplitSeq(rest, escapeMark) {
		if b, err := hex.DecodeString(part[:min(2, len(part))]); err == nil && len(b) == 1 {
			text = append(append(text, b[0]), part[2:]...)
		} else {
			text = append(append(text, escapeMark...), part...)
		}
	}
	return string(text)
}

// pgArguments leaves each argument's type to the server. Bytes go as they are, which suits bytea and text alike.
func pgArguments(args []driver.NamedValue) (values [][]byte, formats []int16, err error) {
	values, formats = make([][]byte, len(args)), make([]int16, len(args))
	for i, arg := range args {
		switch value := arg.Value.(type) {
		case nil:
		case string:
			values[i] = escapeText(value)
		case []byte:
			values[i], formats[i] = value, 1
		case int64:
			values[i] = strconv.AppendInt(nil, value, 10)
		case float64:
			values[i] = strconv.AppendFloat(nil, value, 'g', -1, 64)
		case bool:
			values[i] = strconv.AppendInt(nil, oneIf(value), 10)
		default:
			return nil, nil, fmt.Errorf("cannot store a %T", value)
		}
	}
	return values, formats, nil
}

// The ids of PostgreSQL's types that are not read as text.
const pgBool, pgBytes, pgInt8, pgInt2, pgInt4 = 16, 17, 20, 21, 23

type pgRows struct {
	conn    *pgConn
	ctx     context.Context
	cancel  context.CancelFunc
	results *pgconn.MultiResultReader
	result  *pgconn.ResultReader
}

func (r *pgRows) Columns() (names []string) {
	for _, field := range r.result.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names
}

func (r *pgRows) Next(into []driver.Value) (err error) {
	if !r.result.NextRow() {
		if _, err := r.result.Close(); err != nil {
			return r.conn.blame(r.ctx, err)
		}
		return io.EOF
	}
	fields := r.result.FieldDescriptions()
	for i, text := range r.result.Values() {
		switch kind := fields[i].DataTypeOID; {
		case text == nil:
			into[i] = nil
		case kind == pgBool:
			into[i] = text[0] == 't'
		case kind == pgInt8 || kind == pgInt4 || kind == pgInt2:
			into[i], err = strconv.ParseInt(string(text), 10, 64)
		case kind == pgBytes:
			into[i], err = hex.AppendDecode([]byte{}, text[len(`\x`):])
		default:
			into[i] = unescapeText(string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *pgRows) Close() error {
	defer r.cancel()
	if r.result != nil {
		_, _ = r.result.Close() // The results have its error too.
	}
	return r.conn.blame(r.ctx, r.results.Close())
}
