package livedb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
)

// The layout of a write-ahead log: https://sqlite.org/fileformat2.html#walformat
const (
	walHeaderSize   = 32
	frameHeaderSize = 24
	// walMagic has its last bit set if the checksums are of big-endian words.
	walMagic = 0x377f0682
)

const (
	// maxLogged bounds the pages of a log: 4 GB of the usual size.
	maxLogged = 1 << 20
	// maxRemembered is how many logs are not read from their start each time.
	maxRemembered = 8
)

// A walIndex says where a log has each page, as of its last whole commit. The
// zero value is that of no log. It is never changed once it is made.
type walIndex struct {
	header   [walHeaderSize]byte
	pageSize int64
	// pages is the size of the database, or zero before the first commit.
	pages   int64
	offsets map[uint32]int64
	// end is where the next commit begins, and sum the checksum up to there.
	end int64
	sum checksum
}

// remembered has the latest indexes, the newest last. A log only grows for as
// long as it keeps its header, which has random salts.
var remembered struct {
	sync.Mutex
	indexes []walIndex
}

func indexOf(wal *os.File) (walIndex, error) {
	index, err := readHeader(wal)
	if err != nil || index.pageSize == 0 {
		return index, err
	}
	same := func(known walIndex) bool { return known.header == index.header }
	remembered.Lock()
	known := slices.Clone(remembered.indexes)
	remembered.Unlock()
	if n := slices.IndexFunc(known, same); n >= 0 && known[n].fits(wal) {
		index = known[n]
	}
	if index, err = index.extend(wal); err != nil {
		return index, err
	}
	remembered.Lock()
	defer remembered.Unlock()
	others := slices.DeleteFunc(remembered.indexes, same)
	remembered.indexes = append(slices.Delete(others, 0, max(0, len(others)+1-maxRemembered)), index)
	return index, nil
}

// readHeader gives the zero index for a log that SQLite would ignore too.
func readHeader(wal *os.File) (walIndex, error) {
	index := walIndex{end: walHeaderSize}
	header := index.header[:]
	if _, err := wal.ReadAt(header, 0); errors.Is(err, io.EOF) {
		return walIndex{}, nil
	} else if err != nil {
		return walIndex{}, err
	}
	index.pageSize = int64(binary.BigEndian.Uint32(header[8:]))
	index.sum = index.add(checksum{}, header[:24])
	if binary.BigEndian.Uint32(header)&^1 != walMagic || index.pageSize < 512 || index.pageSize > 65536 ||
		index.pageSize&(index.pageSize-1) != 0 || !index.sum.is(header[24:]) {
		return walIndex{}, nil
	}
	return index, nil
}

// fits reports whether a log has the index's last commit. An earlier copy of it has not.
func (x walIndex) fits(wal *os.File) bool {
	frame := make([]byte, frameHeaderSize+x.pageSize)
	_, err := wal.ReadAt(frame, x.end-int64(len(frame)))
	return err == nil && x.sum.is(frame[16:])
}

// extend adds the commits that follow, up to the first frame that is stale or torn.
func (x walIndex) extend(wal *os.File) (walIndex, error) {
	frame := make([]byte, frameHeaderSize+x.pageSize)
	uncommitted, shared := map[uint32]int64{}, true
	for at, sum := x.end, x.sum; ; at += int64(len(frame)) {
		if _, err := wal.ReadAt(frame, at); errors.Is(err, io.EOF) {
			return x, nil
		} else if err != nil {
			return x, err
		}
		sum = x.add(x.add(sum, frame[:8]), frame[frameHeaderSize:])
		if !bytes.Equal(frame[8:16], x.header[16:24]) || !sum.is(frame[16:]) {
			return x, nil
		}
		if len(x.offsets)+len(uncommitted) >= maxLogged {
			return x, errors.New("the write-ahead log has over a million pages")
		}
		uncommitted[binary.BigEndian.Uint32(frame)] = at + frameHeaderSize
		pages := binary.BigEndian.Uint32(frame[4:])
		if pages == 0 {
			continue
		}
		if shared {
			own := make(map[uint32]int64, len(x.offsets))
			maps.Copy(own, x.offsets)
			x.offsets, shared = own, false
		}
		maps.Copy(x.offsets, uncommitted)
		clear(uncommitted)
		x.pages, x.end, x.sum = int64(pages), at+int64(len(frame)), sum
	}
}

type checksum [2]uint32

func (x walIndex) add(sum checksum, data []byte) checksum {
	word := binary.LittleEndian.Uint32
	if x.header[3]&1 != 0 {
		word = binary.BigEndian.Uint32
	}
	for ; len(data) >= 8; data = data[8:] {
		sum[0] += word(data) + sum[1]
		sum[1] += word(data[4:]) + sum[0]
	}
	return sum
}

func (c checksum) is(stored []byte) bool {
	return c == checksum{binary.BigEndian.Uint32(stored), binary.BigEndian.Uint32(stored[4:])}
}
