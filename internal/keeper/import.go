package keeper

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

const (
	// More workers than this would only wait for the writer, each with a batch in hand.
	maxWorkers = 4
	// shortTail is the most that a file may have grown by for its usage to be
	// read with its other records, in place of twice.
	shortTail = 1 << 20
	// A commit rewrites most pages of the indexes of random keys, which grow
	// with history. So a long import takes larger transactions, and more memory:
	// the usual size for each scaleBytes to be read, up to maxScale times.
	scaleBytes = 512 << 20
	maxScale   = 4
)

// A task is one pass over one file.
type task struct {
	*file
	archive *archive
	pass    Depth
	version int
	resume  bool
	// bytes is about how much there is to read.
	bytes int64
}

// plan lists what is to be read for the stage's depth, newest first.
func (s *stage) plan() []task {
	var tasks []task
	for _, a := range s.archives {
		version := a.source.ParserVersion()
		_, quick := a.source.(adapter.UsageArchive)
		for _, f := range a.files {
			if !f.listed || f.done(Records, version) || f.done(s.depth, version) {
				continue
			}
			t := task{file: f, archive: a, pass: s.depth, version: version}
			if tail, known := f.growth(Records, version); !quick || known && tail <= shortTail {
				t.pass = Records
			}
			t.resume = f.marks[t.pass].resumes(version)
			t.bytes, _ = f.growth(t.pass, version)
			if !f.failed[t.pass] {
				tasks = append(tasks, t)
			}
		}
	}
	slices.SortFunc(tasks, func(a, b task) int { return newestFirst(a.file, b.file) })
	return tasks
}

// growth is what was added since a pass read the whole file, or else its size.
func (f *file) growth(pass Depth, version int) (bytes int64, known bool) {
	if m := f.marks[pass]; m.resumes(version) && m.size != unfinished && m.size <= f.Size {
		return f.Size - m.size, true
	}
	return f.Size, false
}

func (s *stage) importFiles(ctx context.Context) error {
	tasks := s.plan()
	if len(tasks) == 0 {
		return nil
	}
	progress := Progress{Importing: true, Depth: s.depth.String(), Files: len(tasks)}
	for _, t := range tasks {
		progress.Bytes += t.bytes
	}
	s.health.setProgress(progress)

	out := &writer{stage: s, limit: s.transactionLimit(progress.Bytes)}
	workers, reading := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	if s.rank == background {
		workers.SetLimit(1)
	}
	for _, t := range tasks {
		if reading.Err() != nil {
			break
		}
		workers.Go(func() error { return s.read(reading, t, out) })
	}
	stopped := workers.Wait()
	// What was read before a stop is kept too.
	if err := out.flush(ctx, 0); err != nil {
		return err
	}
	if stopped != nil {
		return stopped
	}
	return ctx.Err()
}

// transactionLimit is the weight that fills a transaction of an import of so many bytes.
func (s *stage) transactionLimit(bytes int64) int {
	if s.rank == background {
		return s.pace.transaction / 4
	}
	return s.pace.transaction * int(min(max(bytes/scaleBytes, 1), maxScale))
}

// read does a task. Its errors end the stage: a fault of the file is none.
func (s *stage) read(ctx context.Context, t task, out *writer) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	sink := &fileSink{ctx: ctx, task: t, out: out}
	if t.resume {
		saved, _, err := s.store.Checkpoint(ctx, t.archive.agent, t.Path, int(t.pass))
		if err != nil {
			return err
		}
		sink.state = saved.State
	}
	read := t.archive.source.Read
	if t.pass == Usage {
		read = t.archive.source.(adapter.UsageArchive).ReadUsage
	}
	err := survive(func() error { return read(ctx, t.Path, sink.state, sink) })
	switch {
	case sink.stopped != nil:
		return sink.stopped
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.err = nil
		if err := sink.add(nil, t.Size); err != nil {
			return err
		}
	case errors.Is(err, fs.ErrNotExist):
		t.listed = false
		s.Touch(t.archive.agent) // it may have been moved
	default:
		t.err, t.failed[t.pass] = err, true
	}
	s.health.advance(t.bytes)
	s.unreleased.Add(t.bytes)
	return s.yield(ctx)
}

// fileSink takes what an adapter reads for one task.
type fileSink struct {
	ctx   context.Context
	task  task
	out   *writer
	state []byte
	// commits counts the batches taken.
	commits int
	// stopped is why the reading was ended, through no fault of the file.
	stopped error
}

// Commit implements [adapter.BatchSink].
func (f *fileSink) Commit(records []event.Record, checkpoint []byte) error {
	if f.stopped != nil {
		return f.stopped
	}
	records = pipeline.ForStore(records, f.out.options.Privacy)
	for i := range records {
		records[i].Session.Agent = f.task.archive.agent
		records[i].Source |= event.SourceFile
	}
	f.state = checkpoint
	f.commits++
	f.stopped = f.add(records, unfinished)
	// Most files are one batch, and are better finished than resumed.
	if f.stopped == nil && f.commits > 1 {
		f.stopped = f.out.yield(f.ctx)
	}
	return f.stopped
}

// Skip implements [adapter.BatchSink].
func (f *fileSink) Skip(path string, err error) {
	if f.task.pass == Records { // which sees every line that Usage does
		f.out.health.skip(path, err)
	}
}

func (f *fileSink) add(records []event.Record, size int64) error {
	t := f.task
	return f.out.add(f.ctx, t.file, history.Batch{Records: records, Checkpoint: &history.Checkpoint{
		Agent: t.archive.agent, Path: t.Path, Pass: int(t.pass), ParserVersion: t.version,
		Size: size, ModTime: t.ModTime, State: f.state,
	}})
}
