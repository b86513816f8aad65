package tail

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// edgeSize is how much of each end of the read part is checked at an append.
const edgeSize = 1024

// A stamp is what the file system tells of a file.
type stamp struct {
	ID       uint64 `json:"id"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{ID: fileID(info), Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

func openStamped(path string) (*os.File, stamp, error) {
	file, err := plainfile.Open(path)
	if err != nil {
		return nil, stamp{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, stamp{}, errors.Join(err, file.Close())
	}
	return file, stampOf(info), nil
}

// A span is the fingerprint of a run of bytes.
type span struct {
	From int64  `json:"from"`
	Len  int64  `json:"len"`
	Sum  uint32 `json:"sum"`
}

func (s *span) extend(data []byte) {
	s.Len += int64(len(data))
	s.Sum = crc32.Update(s.Sum, crc32.IEEETable, data)
}

// isNext consumes the span's length from in, and reports whether it matched.
func (s span) isNext(in io.Reader) bool {
	sum := crc32.NewIEEE()
	_, err := io.CopyN(sum, in, s.Len)
	return err == nil && sum.Sum32() == s.Sum
}

func (s span) isIn(file io.ReaderAt) bool {
	return s.isNext(io.NewSectionReader(file, s.From, s.Len))
}

// A position is how far a file has been read, and how to know that part again.
// It holds none of the file's text.
type position struct {
	File  stamp `json:"file"`
	Lines int64 `json:"lines"`
	Whole span  `json:"whole"`
	Head  span  `json:"head"`
	Tail  span  `json:"tail"`
}

func (p *position) offset() int64 { return p.Whole.Len }

func (p *position) advance(data []byte) {
	p.Whole.extend(data)
	p.Head.extend(data[:max(0, min(int64(len(data)), edgeSize-p.Head.Len))])
	if p.Tail.Len+int64(len(data)) > 2*edgeSize {
		data = data[max(0, len(data)-edgeSize):]
		p.Tail = span{From: p.offset() - int64(len(data))}
	}
	p.Tail.extend(data)
}

// fits reports whether file still begins with what was read.
func (p *position) fits(file *os.File, now stamp) bool {
	if now.Size < p.offset() || !p.Head.isIn(file) || !p.Tail.isIn(file) {
		return false
	}
	if now == p.File || (now.ID == p.File.ID && hasGrown(file, now, p.File)) {
		return true
	}
	return p.Whole.isIn(file)
}

// hasGrown looks twice, since an append moves the time before the size.
func hasGrown(file *os.File, now, before stamp) bool {
	if now.Size > before.Size {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Size() > before.Size
}
