package server

import (
	"embed"
	"io/fs"
	"net/http"

	"go.yaml.in/yaml/v3"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

// openAPIFiles has amp's own routes, and a file for each further contract.
//
//go:embed openapi*.yaml
var openAPIFiles embed.FS

// openAPI joins the files into one document.
func openAPI() (*yaml.Node, error) {
	names, err := fs.Glob(openAPIFiles, "*")
	whole := &yaml.Node{Kind: yaml.MappingNode}
	for i := 0; err == nil && i < len(names); i++ {
		var part yaml.Node
		text, _ := openAPIFiles.ReadFile(names[i]) // It was just listed.
		if err = yaml.Unmarshal(text, &part); err == nil {
			join(whole, part.Content[0])
		}
	}
	return whole, err
}

// join adds one mapping's entries to another, at any depth.
func join(whole, part *yaml.Node) {
	known := map[string]*yaml.Node{}
	for i := 0; i < len(whole.Content); i += 2 {
		known[whole.Content[i].Value] = whole.Content[i+1]
	}
	for i := 0; i < len(part.Content); i += 2 {
		if value := known[part.Content[i].Value]; value == nil {
			whole.Content = append(whole.Content, part.Content[i:i+2]...)
		} else if value.Kind == yaml.MappingNode {
			join(value, part.Content[i+1])
		}
	}
}

func (s *Server) serveOpenAPIYAML(w http.ResponseWriter, _ *http.Request) {
	var text []byte
	document, err := openAPI()
	if err == nil {
		text, err = yaml.Marshal(document)
	}
	if err != nil {
		s.fail(w, "read the OpenAPI files", err)
		return
	}
	httpio.Write(w, http.StatusOK, "application/yaml", text)
}

func (s *Server) serveOpenAPIJSON(w http.ResponseWriter, _ *http.Request) {
	var value any
	document, err := openAPI()
	if err == nil {
		err = document.Decode(&value)
	}
	if err != nil {
		s.fail(w, "read the OpenAPI files", err)
		return
	}
	s.reply(w, value)
}
