package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	maxNameLength        = 255
	maxDescriptionLength = 500

	// timeLayout is JavaScript's, in UTC.
	timeLayout = "2006-01-02T15:04:05.000Z"
)

// ProjectRoutes returns the routes that take the master key or the owner's token. k may be nil.
func ProjectRoutes(k *keeper.Keeper) []server.Route {
	a := api{Options{Keeper: k}}
	route := func(method, path string, handler http.HandlerFunc) server.Route {
		return server.Route{Method: method, Path: "/v1/projects" + path, Access: server.AccessMaster, Refuse: refuseMaster, Handler: handler}
	}
	return []server.Route{
		route(http.MethodPost, "", answer(http.StatusCreated, a.createProject)),
		route(http.MethodGet, "", answer(http.StatusOK, a.listProjects)),
		route(http.MethodPatch, "/{id}", answer(http.StatusOK, a.changeProject)),
		route(http.MethodDelete, "/{id}", answer(http.StatusOK, a.revokeProject)),
		route(http.MethodPost, "/{id}/keys", answer(http.StatusCreated, a.createKey)),
		route(http.MethodGet, "/{id}/keys", answer(http.StatusOK, a.listKeys)),
		route(http.MethodDelete, "/{id}/keys/{key}", answer(http.StatusOK, a.revokeKey)),
	}
}

func refuseMaster(w http.ResponseWriter, status int, cause error) {
	if status == http.StatusUnauthorized {
		nest.Fail(w, status, "Invalid master key")
		return
	}
	nest.Refuse(w, status, cause)
}

// A Project is a tenant as the API shows it.
type Project struct {
	ID           string  `json:"id"`
	Name         string  `json:"name"`
	Description  *string `json:"description"`
	APIKeyPrefix string  `json:"apiKeyPrefix"`
	// IsActive is false once the project is revoked.
	IsActive  bool   `json:"isActive"`
	OnLoop    string `json:"onLoop"`
	CreatedAt string `json:"createdAt"`
	// APIKey is set only in the answer that creates the project.
	APIKey string `json:"apiKey,omitempty"`
}

func projectOf(t history.Tenant, key string) Project {
	return Project{
		ID: t.ID, Name: t.Name, Description: orNull(t.Description), APIKeyPrefix: t.KeyPrefix,
		IsActive: !t.Revoked, OnLoop: t.OnLoop, CreatedAt: t.CreatedAt.UTC().Format(timeLayout), APIKey: key,
	}
}

type newProject struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	OnLoop      string `json:"onLoop"`
}

func (p newProject) check() error {
	faults := checkOnLoop(p.OnLoop)
	checkName(&faults, p.Name)
	if utf8.RuneCountInString(p.Description) > maxDescriptionLength {
		faults.Add("description must be shorter than or equal to %d characters", maxDescriptionLength)
	}
	return faults.Err()
}

func checkName(faults *report.Invalid, name string) {
	switch {
	case strings.TrimSpace(name) == "":
		faults.Add("name should not be empty")
	case utf8.RuneCountInString(name) > maxNameLength:
		faults.Add("name must be shorter than or equal to %d characters", maxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		faults.Add("name must not contain control characters")
	}
}

func checkOnLoop(value string) (faults report.Invalid) {
	if value != "notify" && value != "halt" {
		faults.Add("onLoop must be one of the following values: notify, halt")
	}
	return faults
}

func (a api) createProject(r *http.Request) (Project, error) {
	var sent newProject
	if err := decode(r, &sent); err != nil {
		return Project{}, err
	}
	sent.OnLoop = cmp.Or(sent.OnLoop, "notify")
	if err := sent.check(); err != nil {
		return Project{}, err
	}
	store, err := a.store(r.Context())
	if err != nil {
		return Project{}, err
	}
	tenant, key, err := store.CreateTenant(r.Context(), history.Tenant{Name: sent.Name, Description: sent.Description, OnLoop: sent.OnLoop})
	if errors.Is(err, history.ErrTenantExists) {
		err = refusal{http.StatusConflict, fmt.Sprintf("Project %q already exists", sent.Name)}
	}
	return projectOf(tenant, key), err
}

func (a api) listProjects(r *http.Request) ([]Project, error) {
	store, err := a.store(r.Context())
	if err != nil {
		return nil, err
	}
	tenants, err := store.Tenants(r.Context())
	projects := make([]Project, len(tenants))
	for i, tenant := range tenants {
		projects[i] = projectOf(tenant, "")
	}
	return projects, err
}

type projectChange struct {
	OnLoop string `json:"onLoop"`
}

func (a api) changeProject(r *http.Request) (Project, error) {
	var sent projectChange
	if err := decode(r, &sent); err != nil {
		return Project{}, err
	}
	if faults := checkOnLoop(sent.OnLoop); faults != nil {
		return Project{}, faults
	}
	return a.alter(r, func(store *history.Store, id string) error { return store.SetOnLoop(r.Context(), id, sent.OnLoop) })
}

func (a api) revokeProject(r *http.Request) (Project, error) {
	return a.alter(r, func(store *history.Store, id string) error { return store.RevokeTenant(r.Context(), id) })
}

// alter changes the project that the path names, and returns it as it then is.
func (a api) alter(r *http.Request, change func(store *history.Store, id string) error) (Project, error) {
	id := mux.Vars(r)["id"]
	store, err := a.store(r.Context())
	if err == nil {
		err = change(store, id)
	}
	if err != nil {
		return Project{}, err
	}
	projects, err := a.listProjects(r)
	if i := slices.IndexFunc(projects, func(p Project) bool { return p.ID == id }); i >= 0 {
		return projects[i], err
	}
	return Project{}, cmp.Or(err, history.ErrNoTenant)
}
