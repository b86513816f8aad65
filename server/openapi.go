package server

import (
	_ "embed"
	"net/http"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPIYAML(w http.ResponseWriter, _ *http.Request) {
	write(w, http.StatusOK, "application/yaml", openAPI)
}

func (s *Server) serveOpenAPIJSON(w http.ResponseWriter, _ *http.Request) {
	var document any
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		s.fail(w, "parse the OpenAPI file", err)
		return
	}
	s.reply(w, document)
}
