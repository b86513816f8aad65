package livedb

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	snapshotName  = "snapshot"
	journalSuffix = "-journal"
	// clockStep is how long two writes can bear the same modification time.
	clockStep = 20 * time.Millisecond
)

// A snapshot is a database as of one commit. To SQLite it is a file system with
// one file.
type snapshot struct {
	path    string
	db, wal *os.File // wal is nil if there is none
	before  fs.FileInfo
	// rested says that any further write to db changes its modification time.
	rested bool
	index  walIndex
	// fromDB has the pages that were read from db, and not from wal.
	fromDB map[uint32]struct{}
}

func openSnapshot(path string) (*snapshot, error) {
	db, err := plainfile.Open(path)
	if err != nil {
		return nil, err
	}
	s := &snapshot{path: path, db: db, fromDB: map[uint32]struct{}{}}
	if err := s.load(); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) load() (err error) {
	now := time.Now()
	if s.before, err = s.db.Stat(); err != nil {
		return err
	}
	age := now.Sub(s.before.ModTime())
	s.rested = age < 0 || age > clockStep
	if s.wal, err = plainfile.Open(s.path + walSuffix); err == nil {
		s.index, err = indexOf(s.wal)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.index.pageSize == 0 && !s.rested {
		// With no log, only the time can show a write.
		time.Sleep(clockStep - age)
		s.rested = true
	}
	if s.midCommit() {
		return errChanged
	}
	return nil
}

// midCommit reports whether an owner that keeps a rollback journal may have
// half written the database. The journal has its header only for that time.
func (s *snapshot) midCommit() bool {
	journal, err := plainfile.Open(s.path + journalSuffix)
	if err != nil {
		return false
	}
	defer func() { _ = journal.Close() }()
	var first [1]byte
	_, _ = journal.Read(first[:])
	return first[0] != 0
}

// intact reports whether all that has been read was of the snapshot's commit.
func (s *snapshot) intact() bool {
	after, err := s.db.Stat()
	if err != nil {
		return false
	}
	var latest walIndex
	if wal, err := plainfile.Open(s.path + walSuffix); err == nil {
		defer func() { _ = wal.Close() }()
		if latest, err = indexOf(wal); err != nil {
			return false
		}
	}
	switch {
	case latest.header != s.index.header:
		return false // The log was begun, begun again or removed.
	case s.rested && after.Size() == s.before.Size() && after.ModTime().Equal(s.before.ModTime()):
		return true
	case latest.pageSize == 0 || latest.pages < s.index.pages:
		return false
	}
	// A checkpoint has run, which writes only pages that are in the log.
	for page := range s.fromDB {
		if _, logged := latest.offsets[page]; logged {
			return false
		}
	}
	return true
}

func (s *snapshot) release() {
	_ = s.db.Close()
	if s.wal != nil {
		_ = s.wal.Close()
	}
}

// ReadAt takes each page from the log if it is there. SQLite reads no more than
// one page at a time.
func (s *snapshot) ReadAt(p []byte, offset int64) (int, error) {
	if size := s.index.pageSize; size > 0 {
		page := uint32(offset/size) + 1
		if at, logged := s.index.offsets[page]; logged {
			return s.wal.ReadAt(p, at+offset%size)
		}
		s.fromDB[page] = struct{}{}
	}
	return s.db.ReadAt(p, offset)
}

// Open implements [fs.FS].
func (s *snapshot) Open(name string) (fs.File, error) {
	if name != snapshotName {
		return nil, fs.ErrNotExist
	}
	info := sized{s.before, s.before.Size()}
	if s.index.pages > 0 {
		info.size = s.index.pages * s.index.pageSize
	}
	return snapshotFile{io.NewSectionReader(s, 0, info.size), info}, nil
}

type snapshotFile struct {
	*io.SectionReader
	info fs.FileInfo
}

func (f snapshotFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (snapshotFile) Close() error                 { return nil }

type sized struct {
	fs.FileInfo
	size int64
}

func (s sized) Size() int64 { return s.size }
