package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
)

type object = map[string]any

var (
	commands = []string{"date", "ls", "pwd"}
	shell    = object{
		"name": "Bash", "description": fmt.Sprint("Runs one of these commands: ", commands),
		"input_schema": object{"type": "object", "properties": object{"command": object{"type": "string"}}},
	}
)

// agent works on a task with Anthropic's Messages API, and prints what the model says.
func agent(ctx context.Context, provider *http.Client, task string) error {
	messages := []object{{"role": "user", "content": task}}
	for range 20 {
		content, err := ask(ctx, provider, messages)
		if err != nil {
			return err
		}
		var results []object
		for _, block := range content {
			switch block["type"] {
			case "text":
				fmt.Println(block["text"])
			case "tool_use":
				results = append(results, use(ctx, block))
			}
		}
		if len(results) == 0 {
			return nil
		}
		messages = append(messages, object{"role": "assistant", "content": content}, object{"role": "user", "content": results})
	}
	return errors.New("no answer after 20 steps")
}

func ask(ctx context.Context, provider *http.Client, messages []object) (content []object, err error) {
	body, err := json.Marshal(object{"model": "claude-sonnet-5-5", "max_tokens": 4096, "messages": messages, "tools": []object{shell}})
	if err != nil {
		return nil, err
	}
	url := cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com") + "/v1/messages"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("Content-Type", "application/json")
	response, err := provider.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, body)
	}
	var answer struct{ Content []object }
	err = json.Unmarshal(body, &answer)
	return answer.Content, err
}

// use runs nothing but the listed commands.
func use(ctx context.Context, call object) (result object) {
	input, _ := call["input"].(object)
	command, _ := input["command"].(string)
	output, err := []byte(command+": command not found"), exec.ErrNotFound
	if slices.Contains(commands, command) {
		output, err = exec.CommandContext(ctx, command).CombinedOutput()
	}
	return object{"type": "tool_result", "tool_use_id": call["id"], "content": string(output), "is_error": err != nil}
}
