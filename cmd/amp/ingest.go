package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
)

func ingestCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingest [FILE]",
		Short: "Add an agent's log to history",
		Long: "Add a log to history, and print what became of it as JSON. It may be a transcript of Claude Code or Codex,\n" +
			"the text of a Cursor or Claude Code conversation, or what `amp export` wrote of a session.",
		Example: "  amp ingest --input rollout.jsonl\n  pbpaste | amp ingest --adapter cursor_raw --merge-session sess_17",
		Args:    cobra.MaximumNArgs(1),
	}
	var request ingest.Request
	input := cmd.Flags().StringP("input", "i", "", "read this `file`, or standard input if it is - or not given")
	cmd.Flags().StringVar(&request.Adapter, "adapter", "auto", "the log's `format`: auto, "+strings.Join(rawlog.Formats(), ", "))
	cmd.Flags().StringVar(&request.MergeSessionID, "merge-session", "", "merge the log into the session with this `ID`")
	noDedupe := cmd.Flags().Bool("no-dedupe", false, "also add the events that the session has already")
	cmd.Flags().Bool("json", false, "print JSON, as this command always does")
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		if len(files) > 0 && *input != "" {
			return usagef("name one file, by itself or with --input")
		} else if len(files) > 0 {
			*input = files[0]
		}
		if cmd.Flags().Changed("merge-session") && request.MergeSessionID == "" {
			return usagef("--merge-session is empty")
		}
		if request.Raw, err = readLog(cmd.InOrStdin(), *input); err != nil {
			return err
		}
		request.Dedupe = new(!*noDedupe)
		return app.ingest(cmd.Context(), request)
	}
	return cmd
}

func readLog(in io.Reader, path string) (string, error) {
	if path != "" && path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		in = file
	} else if file, ok := in.(*os.File); ok && path == "" && isTerminal(file) {
		return "", usagef("name a file with --input, or pipe a log in")
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), ingest.MaxBytes+1))
	if len(text) > ingest.MaxBytes {
		return "", fmt.Errorf("the log is over the limit of %d MiB", ingest.MaxBytes>>20)
	}
	return string(text), err
}

func (a *app) ingest(ctx context.Context, request ingest.Request) error {
	path, body := "/api/ingest", any(request)
	if request.Adapter == "auto" && request.MergeSessionID == "" && ingest.IsCanonical(request.Raw) {
		path, body = "/api/import/mcp", map[string]any{"files": []ingest.File{{Content: request.Raw}}}
	}
	var result json.RawMessage
	err := a.withHistory(ctx, func(h *client.History) error { return h.Call(ctx, http.MethodPost, path, body, &result) })
	if refused, ok := errors.AsType[usageError](err); ok {
		return refused.error // The log is at fault, and not the command line.
	} else if err != nil {
		return err
	}
	var bad rawlog.BadLines
	if json.Unmarshal(result, &bad) == nil && bad.Count > 0 {
		a.warnf("warning: lines skipped: %d%s", bad.Count, bad.First())
	}
	return a.printJSON(result)
}
