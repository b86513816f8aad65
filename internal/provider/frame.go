package provider

import "bytes"

const (
	// maxString is how much of one JSON string is kept. An escape takes up to
	// six bytes, so this always holds more than maxText of text.
	maxString = 8 * maxText
	// maxEvent bounds an event after its strings have been cut.
	maxEvent = 4 << 20
	// keptBuffer is the largest buffer that is kept between events.
	keptBuffer = 64 << 10

	dataField     = "data:"
	endOfStream   = "[DONE]"
	byteOrderMark = "\xef\xbb\xbf"
)

// A framer finds the events in a body that arrives in pieces. The body's first
// byte tells JSON from SSE, since chatgpt.com and some gateways label it wrongly.
type framer struct {
	objects
	started, isJSON bool

	column  int  // of the SSE line, counted up to the end of dataField
	ignored bool // the line is a comment or another field
	afterCR bool
}

func (f *framer) write(p []byte) {
	if !f.started {
		for len(p) > 0 && bytes.IndexByte([]byte(byteOrderMark+" \t\r\n"), p[0]) >= 0 {
			p = p[1:]
		}
		if len(p) == 0 {
			return
		}
		f.started, f.isJSON = true, p[0] == '{' || p[0] == '['
	}
	if f.isJSON {
		f.scan(p)
		return
	}
	for len(p) > 0 {
		end := bytes.IndexAny(p, "\r\n")
		if end < 0 {
			f.linePart(p)
			return
		}
		f.linePart(p[:end])
		f.lineEnd(p[end])
		p = p[end+1:]
	}
}

func (f *framer) linePart(p []byte) {
	for len(p) > 0 && f.column < len(dataField) {
		f.ignored = f.ignored || p[0] != dataField[f.column]
		f.column++
		f.afterCR = false
		p = p[1:]
	}
	if !f.ignored {
		f.scan(p)
	}
}

func (f *framer) lineEnd(c byte) {
	if secondHalf := f.afterCR && c == '\n'; f.column == 0 && !secondHalf {
		f.reset() // a broken event costs only itself
	}
	f.column, f.ignored, f.afterCR = 0, false, c == '\r'
}

// objects collects each outermost JSON object of a text, so that one value,
// NDJSON and an array read alike. It cuts long strings as they pass: usage
// comes last in an event that may hold megabytes of images or code.
type objects struct {
	// emit gets each object, and endOfStream.
	emit    func(event string)
	skipped int

	event             []byte
	depth             int
	inString, escaped bool
	stringSize        int
	ending            int // bytes of endOfStream just seen
}

func (o *objects) scan(p []byte) {
	for _, c := range p {
		switch {
		case o.inString:
			o.stringByte(c)
		case o.depth == 0 && c != '{':
			o.between(c)
		default:
			o.objectByte(c)
		}
	}
}

func (o *objects) between(c byte) {
	if c != endOfStream[o.ending] {
		o.ending = 0
	} else if o.ending++; o.ending == len(endOfStream) {
		o.ending = 0
		o.emit(endOfStream)
	}
}

func (o *objects) objectByte(c byte) {
	o.keep(c)
	switch c {
	case '"':
		o.inString, o.stringSize = true, 0
	case '{':
		o.depth++
	case '}':
		if o.depth--; o.depth > 0 {
			return
		}
		if len(o.event) < maxEvent {
			o.emit(string(o.event))
		} else {
			o.skipped++
		}
		o.reset()
	}
}

func (o *objects) stringByte(c byte) {
	if c == '"' && !o.escaped {
		o.inString = false
		o.keep(c)
		return
	}
	o.escaped = c == '\\' && !o.escaped
	if o.stringSize < maxString {
		o.keep(c)
		// A backslash is not counted, so that a string is never cut just after one.
		if !o.escaped {
			o.stringSize++
		}
	}
}

func (o *objects) keep(c byte) {
	if len(o.event) < maxEvent {
		o.event = append(o.event, c)
	}
}

func (o *objects) reset() {
	if o.event = o.event[:0]; cap(o.event) > keptBuffer {
		o.event = nil
	}
	o.depth, o.inString, o.escaped, o.ending = 0, false, false, 0
}
