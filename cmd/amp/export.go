package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
)

func exportCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export [ID]",
		Short:   "Write history as JSON lines",
		Long:    "Write one session, a part of history or all of it as JSON lines: a header, the records and a footer.",
		Example: "  amp export 3f2a --out session.jsonl\n  amp export --project . --since 30d | gzip > month.jsonl.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	out := cmd.Flags().StringP("out", "o", "", "write to this `file`, owner-only, and only once the export is whole")
	cmd.Flags().Bool("json", false, "print JSON, as this command always does")
	limits := filterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if len(ids) > 0 {
			if ids[0] == "" || limits.session != "" {
				return usagef("name one session, by ID or with --session")
			}
			limits.session = ids[0]
		}
		return app.withHistory(cmd.Context(), func(h *client.History) error {
			query, err := limits.query(cmd.Context(), h)
			if err != nil {
				return err
			}
			body, err := h.Stream(cmd.Context(), "export", query)
			if err != nil {
				return err
			}
			defer body.Close()
			if *out == "" || *out == "-" {
				return copyExport(app.stdout, body)
			}
			if err := writePrivately(*out, func(file io.Writer) error { return copyExport(file, body) }); err != nil {
				return fmt.Errorf("write %s: %w", *out, err)
			}
			return nil
		})
	}
	return cmd
}

// copyExport fails unless the export ends with a footer that calls it complete.
func copyExport(to io.Writer, from io.Reader) error {
	in, out := bufio.NewReaderSize(from, 64<<10), bufio.NewWriterSize(to, 64<<10)
	var last []byte
	line, err := in.ReadBytes('\n')
	for ; err == nil; line, err = in.ReadBytes('\n') {
		if last = line; bytes.ContainsFunc(line, func(r rune) bool { return r > '~' && isControl(r) }) {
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
