package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
)

func exportCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [ID]",
		Short: "Write a session as an audit log or as spans, or history as records",
		Long: "Write one session as an audit log: a JSON document with its events and their summary. With no id it is the last that changed.\n\n" +
			"With --records, write one session, a part of history or all of it as JSON lines: a header, the records and a footer.\n\n" +
			"With --otlp, write one session as OpenTelemetry GenAI spans, in the JSON that an OTLP/HTTP receiver takes.",
		Example: "  amp export --latest --out session.json\n  amp export --session 3f2a\n  amp export --records --project . --since 30d | gzip > month.jsonl.gz\n  amp export --otlp 3f2a | curl --json @- http://localhost:4318/v1/traces",
		Args:    cobra.MaximumNArgs(1),
	}
	out := cmd.Flags().StringP("out", "o", "", "write to this `file`, owner-only, and only once the export is whole")
	latest := cmd.Flags().Bool("latest", false, "the session that changed last")
	records := cmd.Flags().Bool("records", false, "write amp's own records, of all that the filters let through")
	spans := cmd.Flags().Bool("otlp", false, "write the session as OpenTelemetry spans")
	text := cmd.Flags().String("text", "none", "how much of the conversation --otlp writes: none, preview or full")
	cmd.Flags().Bool("json", false, "print JSON, as this command always does")
	limits := filterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if cmd.Flags().Changed("session") {
			ids = append(ids, limits.session)
		}
		if len(ids) > 1 || len(ids) == 1 && (ids[0] == "" || *latest) {
			return usagef("name one session: by ID, with --session or with --latest")
		}
		switch {
		case *spans && *records:
			return usagef("give --otlp or --records, not both")
		case !*spans && cmd.Flags().Changed("text"):
			return usagef("--text goes with --otlp")
		case *text != "none" && *text != "preview" && *text != "full":
			return usagef("--text is %q: it must be none, preview or full", *text)
		}
		if others := (filter{tz: limits.tz, session: limits.session}); !*records && *limits != others {
			return usagef("an audit log is one whole session: add --records to filter history")
		}
		limits.session = cmp.Or(ids...)
		ctx := cmd.Context()
		return app.withHistory(ctx, func(h *client.History) error {
			if *spans {
				return app.exportSpans(ctx, h, limits.session, *text, *out)
			}
			if !*records {
				return app.exportLog(ctx, h, limits.session, *out)
			}
			if *latest {
				session, err := app.latestSession(ctx, h)
				if err != nil {
					return err
				}
				limits.session = session.SessionID
			}
			return app.exportRecords(ctx, h, limits, *out)
		})
	}
	return cmd
}

func (a *app) latestSession(ctx context.Context, h *client.History) (logbook.Summary, error) {
	var page logbook.Page
	if err := h.Call(ctx, http.MethodGet, "/api/sessions?limit=1", nil, &page); err != nil {
		return logbook.Summary{}, err
	}
	if len(page.Sessions) == 0 {
		cfg, _ := a.clientConfig() // History was opened with it.
		a.warnOfGaps(ctx, h, cfg)
		return logbook.Summary{}, errors.New("history has no session to export: `amp doctor` tells where amp looks for agents' files")
	}
	return page.Sessions[0], nil
}

// exportLog writes the session with an id, or the latest if that is empty.
func (a *app) exportLog(ctx context.Context, h *client.History, id, out string) (err error) {
	if id == "" {
		var latest logbook.Summary
		latest, err = a.latestSession(ctx, h)
		id = latest.Key
	} else {
		id, err = sessionID(ctx, h, id)
	}
	if err != nil {
		return err
	}
	body, err := h.Open(ctx, "/api/sessions/"+url.PathEscape(id)+"/export")
	if refusal, ok := errors.AsType[*client.RefusalError](err); ok && refusal.Status == http.StatusNotFound {
		return fmt.Errorf("no such session: %q", id)
	} else if err != nil {
		return err
	}
	defer body.Close()
	var indented bytes.Buffer
	text, err := io.ReadAll(body)
	if err = cmp.Or(err, json.Indent(&indented, text, "", "  ")); err != nil {
		return fmt.Errorf("the export broke off: %w", err)
	}
	return a.writeOut(out, func(to io.Writer) error {
		_, err := to.Write(plainJSON(indented.Bytes()))
		return err
	})
}

func (a *app) exportRecords(ctx context.Context, h *client.History, limits *filter, out string) error {
	query, err := limits.query(ctx, h)
	if err != nil {
		return err
	}
	body, err := h.Stream(ctx, "export", query)
	if err != nil {
		return err
	}
	defer body.Close()
	return a.writeOut(out, func(to io.Writer) error { return copyExport(to, body) })
}

// writeOut writes to the file that --out names, or else to standard output.
func (a *app) writeOut(out string, write func(io.Writer) error) error {
	if out == "" || out == "-" {
		return write(a.stdout)
	}
	if err := writePrivately(out, write); err != nil {
		return fmt.Errorf("write %s: %w", out, err)
	}
	return nil
}

// copyExport fails unless the export ends with a footer that calls it complete.
func copyExport(to io.Writer, from io.Reader) error {
	in, out := bufio.NewReaderSize(from, 64<<10), bufio.NewWriterSize(to, 64<<10)
	var last []byte
	line, err := in.ReadBytes('\n')
	for ; err == nil; line, err = in.ReadBytes('\n') {
		if last = line; bytes.ContainsFunc(line, func(r rune) bool { return r > '~' && display.IsControl(r) }) {
			line = plainJSON(line)
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	var footer struct {
		Complete bool
		Error    string
	}
	if json.Unmarshal(last, &footer) != nil || !footer.Complete {
		return errors.Join(fmt.Errorf("the export broke off: %s", cmp.Or(footer.Error, err.Error())), out.Flush())
	}
	return out.Flush()
}

// writePrivately replaces the file at path with an owner-only one, whole or not at all.
func writePrivately(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(file.Name(), path)
}
