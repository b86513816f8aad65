package price

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	maxOverrideSize = 1 << 20
	maxListSize     = 32 << 20
)

// tableOnDisk is the last good table that a file held.
type tableOnDisk struct {
	path  string
	limit int64
	parse func([]byte) (table, error)

	table table
	// seen is the file as it was when last parsed, and err what is wrong with it.
	seen fs.FileInfo
	err  error
}

// reload reads the file if it has changed, and reports whether table was replaced.
func (d *tableOnDisk) reload() bool {
	if d.path == "" {
		return false
	}
	last := d.seen
	info, err := os.Stat(d.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		held := d.table.rows != nil
		d.table, d.seen, d.err = table{}, nil, nil
		return held
	case err == nil && last != nil && os.SameFile(last, info) && last.Size() == info.Size() && last.ModTime().Equal(info.ModTime()):
		return false
	}
	data, err := plainfile.Read(d.path, d.limit)
	if err != nil {
		d.seen, d.err = nil, fmt.Errorf("read prices: %w", err)
		return false
	}
	d.seen, d.err = info, nil
	parsed, err := d.parse(data)
	if err != nil {
		d.err = fmt.Errorf("read prices from %s: %w", d.path, err)
		return false
	}
	d.table = parsed
	return true
}
