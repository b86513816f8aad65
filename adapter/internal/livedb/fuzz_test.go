package livedb

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A log that is cut or has a byte changed gives exactly the commits before the damage.
func FuzzLog(f *testing.F) {
	const pageSize, frameSize = 512, frameHeaderSize + 512
	f.Add([]byte{2, 5, 2, 7, 4}, uint16(1700), uint8(1), false)
	f.Add([]byte{3, 3, 9}, uint16(1200), uint8(0), true)
	path := filepath.Join(f.TempDir(), "wal")
	f.Fuzz(func(t *testing.T, frames []byte, damageAt uint16, flip uint8, bigEndian bool) {
		put := binary.BigEndian.AppendUint32
		magic := uint32(walMagic)
		if bigEndian {
			magic++
		}
		log := append(put(put(put(nil, magic), 3007000), pageSize), "sequsalt1234"...)
		var summer walIndex
		copy(summer.header[:], log)
		sum := summer.add(checksum{}, log)
		log = put(put(log, sum[0]), sum[1])
		want, written := map[uint32]int64{}, map[uint32]int64{}
		for _, frame := range frames[:min(len(frames), 32)] {
			page, commits := uint32(frame/2), uint32(frame%2)
			head, content := put(put(nil, page), commits), slices.Repeat([]byte{frame}, pageSize)
			sum = summer.add(summer.add(sum, head), content)
			written[page] = int64(len(log) + frameHeaderSize)
			if commits == 1 && len(log)+frameSize <= int(damageAt) {
				maps.Copy(want, written)
			}
			log = slices.Concat(log, head, log[16:24], put(put(nil, sum[0]), sum[1]), content)
		}
		if flip != 0 && int(damageAt) < len(log) {
			log[damageAt] ^= flip
		} else {
			log = log[:min(len(log), int(damageAt))]
		}
		if err := os.WriteFile(path, log, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		got, err := readHeader(file)
		if err == nil && got.pageSize != 0 {
			got, err = got.extend(file)
		}
		if err != nil || !maps.Equal(got.offsets, want) {
			t.Fatalf("got %v (%v), want %v", got.offsets, err, want)
		}
	})
}
