package price

import (
	"crypto/sha256"
	_ "embed" // for the built-in table
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

//go:embed builtin.json
var builtInTable []byte

const tableFormat = 1

var errNewerFormat = errors.New("written by a newer amp")

// tableFile is the format of the built-in table and of the update file.
type tableFile struct {
	Format    int       `json:"format"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Models holds each model's entries, oldest first.
	Models  map[string]json.RawMessage `json:"models"`
	Aliases map[string]string          `json:"aliases,omitempty"`
}

// table is the prices of one source. Its zero value is empty.
type table struct {
	// rows is keyed by folded name. A row is decoded at its first use, since a
	// run meets a handful of models.
	rows      map[string]func() []Entry
	digest    [sha256.Size]byte
	updatedAt time.Time
}

func parseTable(data []byte, source string) (table, error) {
	var file tableFile
	err := json.Unmarshal(data, &file)
	switch {
	case file.Format > tableFormat:
		return table{}, fmt.Errorf("format %d: %w", file.Format, errNewerFormat)
	case err != nil:
		return table{}, err
	case file.Format != tableFormat:
		return table{}, errors.New("not a price table of amp's")
	}
	t := table{rows: make(map[string]func() []Entry, len(file.Models)+len(file.Aliases)), updatedAt: file.UpdatedAt}
	for model, raw := range file.Models {
		t.rows[fold(model)] = sync.OnceValue(func() []Entry { return decodeRow(raw, model, source) })
		// Combined so that neither the map's order nor UpdatedAt counts.
		for i, b := range sha256.Sum256(append([]byte(model), raw...)) {
			t.digest[i] ^= b
		}
	}
	for alias, model := range file.Aliases {
		if row, ok := t.rows[fold(model)]; ok {
			t.rows[fold(alias)] = row
		}
	}
	return t, nil
}

// decodeRow leaves a model unpriced if its row is damaged. The next update mends it.
func decodeRow(raw []byte, model, source string) []Entry {
	var row []Entry
	if json.Unmarshal(raw, &row) != nil {
		return nil
	}
	for i := range row {
		row[i].Model, row[i].Source = model, source
	}
	return row
}

// encode returns t in the form that parseTable reads.
func (t table) encode() ([]byte, error) {
	file := tableFile{Format: tableFormat, UpdatedAt: t.updatedAt, Models: map[string]json.RawMessage{}}
	for key := range t.rows {
		row := slices.Clone(t.row(key))
		if len(row) == 0 {
			continue
		}
		model := row[0].Model
		for i := range row {
			row[i].Model, row[i].Source = "", ""
		}
		raw, err := json.Marshal(row)
		if err != nil {
			return nil, err
		}
		file.Models[model] = raw
	}
	return json.Marshal(file)
}

func (t table) row(key string) []Entry {
	if row, ok := t.rows[key]; ok {
		return row()
	}
	return nil
}

func (t table) setRow(key string, row []Entry) {
	t.rows[key] = func() []Entry { return row }
}

func oldestFirst(a, b Entry) int { return a.From.Compare(b.From) }
