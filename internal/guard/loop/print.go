package loop

import (
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxWords is how many words of an input or output a print has.
const maxWords = 48

// seed never changes, so any two prints of one process can be compared.
var seed = maphash.MakeSeed()

// A Print is what comparing needs of one sighting of a tool call. It has a
// fixed size and holds no text.
type Print struct {
	input       input
	output      output
	exitedBadly bool
}

// PrintOf reads a sighting whose text is whole and unredacted. It is safe for
// concurrent use, and only hashes most of a very long text.
func PrintOf(r event.Record) Print {
	var p Print
	if r.Tool != nil && r.Tool.Input != "" {
		p.input = readInput(r.Name, r.Tool.Input)
	} else if r.Name != "" && r.Outcome == "" {
		p.input = readInput(r.Name, "{}")
		p.input.assumed = true
	}
	if stated := r.Attrs["toolInputHash"]; stated != "" {
		// It was taken before scrubbing, after which different files look like one.
		if p.input.hash == 0 {
			p.input.purpose = purposeOfTool(r.Name)
		}
		p.input.hash, p.input.assumed = hashOf(r.Name, stated), false
		if r.Tool != nil && strings.Contains(r.Tool.Input, "_REDACTED]") {
			p.input.subject = 0
		}
	}
	if r.Tool != nil {
		p.output, p.exitedBadly = readOutput(r.Tool.Output)
	}
	return p
}

// hashOf is never zero, which stands for no text.
func hashOf(parts ...string) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, part := range parts {
		maphash.WriteComparable(&h, maphash.String(seed, part))
	}
	return h.Sum64() | 1
}

// words is the hashes of a text's first words, in order.
type words struct {
	hashes [maxWords]uint32
	n      uint8
	// cut says that the text has more.
	cut bool
}

func (w *words) add(text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if w.cut = w.n == maxWords; w.cut {
			return
		}
		w.hashes[w.n] = uint32(maphash.String(seed, word))
		w.n++
	}
}

func (w words) list() []uint32 { return w.hashes[:w.n] }

// without returns the words that are in none of others.
func (w words) without(others ...words) []uint32 {
	list := w.list()
	for _, other := range others {
		list = slices.DeleteFunc(list, func(word uint32) bool { return slices.Contains(other.list(), word) })
	}
	return list
}

// equalWithout reports whether two whole texts say the same, and something,
// once the words of others are left out.
func (w words) equalWithout(v words, others ...words) bool {
	rest := w.without(others...)
	return !w.cut && !v.cut && len(rest) > 0 && slices.Equal(rest, v.without(others...))
}
