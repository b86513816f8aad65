//go:build !race

package compat_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/compat"
)

const (
	modulePath = "github.com/agent-monitor-proxy/amp"
	moduleRoot = "../.."
)

func TestGoAPIIsKept(t *testing.T) {
	public := publicPackages(t)
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)
	list.Stderr = t.Output()
	exports := map[string]string{}
	for line := range strings.Lines(string(must(list.Output())(t))) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
	s := compat.Surface{}
	for _, name := range public {
		goAPI{t, s}.addPackage(must(compiled.Import(name))(t))
	}
	s.Hold(t, "testdata/go.txt")
}

// publicPackages reads the folders itself, so that go test runs again when one changes.
func publicPackages(t *testing.T) []string {
	found := map[string]bool{}
	check(t, fs.WalkDir(os.DirFS(moduleRoot), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"internal", "cmd", "examples", "testdata", "node_modules"}, name)) {
			return fs.SkipDir
		}
		if filepath.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
			found[path.Join(modulePath, path.Dir(file))] = true
		}
		return nil
	}))
	return slices.Sorted(maps.Keys(found))
}

type goAPI struct {
	t *testing.T
	compat.Surface
}

func (g goAPI) addPackage(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		subject := "amp" + strings.TrimPrefix(pkg.Path(), modulePath) + "." + name
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			g.Promise("%s const %s = %s", subject, types.TypeString(object.Type(), (*types.Package).Name), object.Val().ExactString())
		case *types.Var:
			g.Promise("%s var %s", subject, g.spell(object.Type()))
		case *types.Func:
			g.Promise("%s %s", subject, g.spell(object.Type()))
			g.addTypeParameters(subject, object.Signature().TypeParams())
		case *types.TypeName:
			g.addType(subject, object.Type())
		}
	}
}

func (g goAPI) addType(subject string, typ types.Type) {
	g.Promise("%s", subject)
	if named, ok := types.Unalias(typ).(*types.Named); ok {
		g.addTypeParameters(subject, named.TypeParams())
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		g.Promise("%s struct", subject)
		g.addFields(subject, underlying)
	case *types.Interface:
		g.Promise("%s interface", subject)
		for method := range underlying.Methods() {
			g.Demand(subject, "%s", method.Name())
		}
	default:
		g.Promise("%s type %s", subject, g.spell(underlying))
	}
	// A value's method is told for the pointer too, so a receiver may become a value but not a pointer.
	for receiver, of := range map[string]types.Type{"method": typ, "pointer method": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(of).Methods() {
			if method.Obj().Exported() {
				g.Promise("%s.%s %s %s", subject, method.Obj().Name(), receiver, g.spell(method.Type()))
			}
		}
	}
}

func (g goAPI) addFields(subject string, of *types.Struct) {
	for field := range of.Fields() {
		if field.Exported() {
			g.Promise("%s.%s field %s", subject, field.Name(), g.spell(field.Type()))
		}
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			g.addFields(subject, inner)
		}
	}
}

func (g goAPI) addTypeParameters(subject string, list *types.TypeParamList) {
	for parameter := range list.TypeParams() {
		g.Promise("%s type parameter %d %s", subject, parameter.Index(), g.spell(parameter.Constraint()))
	}
}

// spell writes a type without the names of parameters and results, which callers cannot see.
func (g goAPI) spell(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		typ = types.NewSignatureType(nil, nil, nil, f.Params(), f.Results(), f.Variadic())
	}
	// The compiler gives some results a name such as #rv1.
	text := strings.ReplaceAll(types.TypeString(typ, (*types.Package).Name), "#", "_")
	expression := must(parser.ParseExpr(text))(g.t)
	for node := range ast.Preorder(expression) {
		if f, ok := node.(*ast.FuncType); ok {
			fields := f.Params.List
			if f.Results != nil {
				fields = slices.Concat(fields, f.Results.List)
			}
			for _, field := range fields {
				field.Names = nil
			}
		}
	}
	return types.ExprString(expression)
}

func TestGoChangesAreToldApart(t *testing.T) {
	const source = `type Sink interface{ Put(line string) error }
type base struct{ ID int }
type Options struct{ base; Port int }
func (o Options) Check() {}
const Idle = "idle"
func On[T any](name string, visit func(item T)) {}
`
	tell := func(source string) compat.Surface {
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "", "package p\n"+source, 0))(t)
		g := goAPI{t, compat.Surface{}}
		g.addPackage(must(new(types.Config).Check(modulePath, files, []*ast.File{file}, nil))(t))
		return g.Surface
	}
	tryEdits(t, source, tell, []edit{
		{"Port int", "Port int; Host string", harmless},
		{"const Idle", "func New() {}\nconst Idle", harmless},
		{"const Idle", "type Gate interface{ Ask() }\nconst Idle", harmless},
		{"name string, visit func(item T)", "id string, each func(T)", harmless},
		{"Port int", "Port uint16", breaking},
		{"ID int", "id int", breaking},
		{") error }", ") error; Close() }", breaking},
		{") error }", ") error; sealed() }", breaking},
		{"(o Options)", "(o *Options)", breaking},
		{`"idle"`, `"resting"`, breaking},
		{"[T any]", "[T comparable]", breaking},
		{"name string", "name, id string", breaking},
		{"func On", "func on", breaking},
	})
}
