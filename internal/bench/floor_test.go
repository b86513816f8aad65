//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// floorVariable makes this binary the floor, over the transcripts in that folder.
const floorVariable = "BENCH_FLOOR"

// A count is the totals of a corpus, as its truth.json has them.
type count struct {
	Responses  int64 `json:"responses"`
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheWrite int64 `json:"cache_write"`
	CacheRead  int64 `json:"cache_read"`
}

// printFloor does the least that gives exact tokens: gjson behind a substring
// test, on every core, with no prices and no storage.
func printFloor(root string) error {
	var (
		mu        sync.Mutex
		responses = map[string]count{}
		workers   sync.WaitGroup
		paths     = make(chan string)
		failures  = make([]error, runtime.NumCPU())
	)
	keep := func(id string, c count) {
		mu.Lock()
		defer mu.Unlock()
		if c.Output >= responses[id].Output {
			responses[strings.Clone(id)] = c
		}
	}
	for n := range failures {
		workers.Go(func() {
			buffer := make([]byte, 1<<20)
			for path := range paths {
				failures[n] = errors.Join(failures[n], scanUsage(path, buffer, keep))
			}
		})
	}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".jsonl") {
			paths <- path
		}
		return err
	})
	close(paths)
	workers.Wait()

	var sum count
	for _, c := range responses {
		sum = count{sum.Responses + 1, sum.Input + c.Input, sum.Output + c.Output, sum.CacheWrite + c.CacheWrite, sum.CacheRead + c.CacheRead}
	}
	return errors.Join(append(failures, err, json.NewEncoder(os.Stdout).Encode(sum))...)
}

func scanUsage(path string, buffer []byte, keep func(id string, c count)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer, 64<<20)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), []byte(`"usage":{`)) {
			continue
		}
		if usage := gjson.GetBytes(lines.Bytes(), "message.usage"); usage.Exists() {
			keep(gjson.GetBytes(lines.Bytes(), "message.id").Str, count{
				Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int(),
				CacheWrite: usage.Get("cache_creation_input_tokens").Int(), CacheRead: usage.Get("cache_read_input_tokens").Int(),
			})
		}
	}
	return lines.Err()
}
