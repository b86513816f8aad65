package spanfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestBothFormatsAreReadAsPeopleSaveThem(t *testing.T) {
	for way, save := range map[string]func(string) string{
		"clean":           func(text string) string { return text },
		"BOM":             func(text string) string { return "\uFEFF" + text },
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"blank lines":     func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", "\n \n") },
		"no last newline": strings.TrimSpace,
	} {
		t.Run(way, func(t *testing.T) {
			r := newRig(t)
			r.write("run.jsonl", save(spanLine("a")+spanLine("b")))
			r.write("deep/er/EXPORT.JSON", save(document("c")))
			r.write("collector.json", save(documentLine("d")+documentLine("e")))
			r.write("collector.jsonl", save(documentLine("f")))
			r.wantNext("a", "b", "c", "d", "e", "f")
			r.wantProblem("")
		})
	}
}

func TestOtherFilesAreIgnored(t *testing.T) {
	r := newRig(t)
	r.write("log.jsonl", `{"trace_id": "t", "span_id": "s", "message": "hello"}`+"\nnot JSON\n")
	r.write("package.json", "{\n\"name\": \"app\"}")
	r.write("empty.json", "")
	r.write("run.txt", spanLine("a"))
	r.wantNext()
	r.wantProblem("")
}

func TestBadLineCostsThatLineAndIsNamed(t *testing.T) {
	changed := func(from, to string) string { return strings.Replace(spanLine("x"), from, to, 1) }
	for cause, bad := range map[string]string{
		"it is not valid JSON":                  changed("}", ""),
		"it is not a span":                      "Traceback\n",
		"it needs a trace_id and a span_id":     changed(`"t"`, `""`),
		"an id is over the limit":               changed(`"t"`, `"`+strings.Repeat("t", maxID+1)+`"`),
		"trace_id cannot be a JSON number":      changed(`"t"`, "7"),
		"it needs a start_unix_nano":            changed("1790000000000000001", "null"),
		"start_unix_nano is not a whole number": changed("1790000000000000001", `"today"`),
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			r.write("run.jsonl", spanLine("a")+bad+spanLine("b"))
			r.wantNext("a", "b")
			r.wantProblem("skipped 1 in " + filepath.Join(r.dir, "run.jsonl") + "; the last because: line 2: " + cause)

			r.write("run.jsonl", spanLine("a")+spanLine("mended")+spanLine("b"))
			r.wantNext("a", "b", "mended")
			r.wantProblem("")
		})
	}
}

func TestHalfWrittenDocumentIsReadOnceItIsWhole(t *testing.T) {
	r := newRig(t)
	r.write("export.json", document("a")[:50])
	r.wantNext()
	r.wantProblem("not an OTLP export")
	r.add("export.json", document("a")[50:])
	r.wantNext("a")
	r.wantProblem("")
}

func TestLineKeepsEveryNanosecondAndEitherFormOfStatus(t *testing.T) {
	for status, want := range map[string]event.Outcome{
		`"OK"`: event.Succeeded, `null`: event.Succeeded, `{"code": 0}`: event.Succeeded,
		`"ERROR"`: event.Failed, `{"code": "error"}`: event.Failed, `{"code": 2, "message": "gone"}`: event.Failed,
	} {
		r := newRig(t)
		r.write("run.jsonl", strings.Replace(spanLine("a"), `"UNSET"`, status, 1))
		r.wantNext("a")
		source, got := r.records[0], r.records[1]
		if got.Outcome != want || got.Start.UnixNano() != 1790000000000000001 || got.End.Sub(got.Start) != 2 {
			t.Errorf("status %s gives %+v", status, got)
		}
		if source.Kind != event.KindSession || source.Attrs["source"] != filepath.Join(r.dir, "run.jsonl") {
			t.Errorf("the first record is %+v", source)
		}
	}
}

func TestFileOfWhichNothingIsReadSaysWhyAndIsNotQuoted(t *testing.T) {
	r := newRig(t)
	r.write("run.jsonl", strings.ReplaceAll(spanLine("a")+spanLine("b"), "\n", "\r"))
	r.write("export.json", strings.Replace(document("private"), `"name":`, `"kind": 1.5, "name":`, 1))
	r.wantNext()
	r.wantProblem("carriage return")
	r.wantProblem("not an OTLP export")
	if strings.Contains(r.problems(), `"name"`) {
		t.Errorf("problems = %s", r.problems())
	}
}
