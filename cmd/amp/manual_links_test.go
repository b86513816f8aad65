package main

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var checkout = os.DirFS("../..")

// A manualPage is what the tests need of one Markdown file.
type manualPage struct {
	anchors, links, spans []string
	// blocks holds the fenced code, by its language.
	blocks map[string][]string
}

// readManual returns the pages by their paths in the checkout.
func readManual(t *testing.T) map[string]manualPage {
	t.Helper()
	pages := map[string]manualPage{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "examples/*/*.md"} {
		names, err := fs.Glob(checkout, pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("no pages match %s: %v", pattern, err)
		}
		for _, name := range names {
			source, err := fs.ReadFile(checkout, name)
			if err != nil {
				t.Fatal(err)
			}
			pages[name] = parsePage(source)
		}
	}
	return pages
}

func parsePage(source []byte) manualPage {
	page := manualPage{blocks: map[string][]string{}}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			page.addAnchor(textOf(node, source))
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.CodeSpan:
			page.spans = append(page.spans, strings.ReplaceAll(textOf(node, source), "\n", " "))
		case *ast.FencedCodeBlock:
			language := string(node.Language(source))
			page.blocks[language] = append(page.blocks[language], string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return page
}

func textOf(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(textOf(child, source))
	}
	return all.String()
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does, which numbers repeats.
func (p *manualPage) addAnchor(heading string) {
	first := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = first + "-" + strconv.Itoa(n)
	}
	p.anchors = append(p.anchors, anchor)
}

// resolveLink returns the file and heading that a link on a page names. The
// file is empty for a link to another site.
func resolveLink(t *testing.T, page, link string) (file, anchor string) {
	t.Helper()
	target, err := url.Parse(link)
	switch {
	case err != nil:
		t.Errorf("%s: %v", page, err)
		return "", ""
	case target.IsAbs():
		return "", ""
	case target.Path == "":
		return page, target.Fragment
	}
	return path.Join(path.Dir(page), target.Path), target.Fragment
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages := readManual(t)
	for name, page := range pages {
		for _, link := range page.links {
			file, anchor := resolveLink(t, name, link)
			if file == "" {
				continue
			}
			if _, err := fs.Stat(checkout, file); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			} else if anchor != "" && !slices.Contains(pages[file].anchors, anchor) {
				t.Errorf("%s links to %s, which is no heading", name, link)
			}
		}
	}
}

func TestManualIsListedInTheREADME(t *testing.T) {
	pages := readManual(t)
	linked := map[string]bool{"README.md": true}
	for _, index := range []string{"README.md", "docs/agents.md", "examples/README.md"} {
		for _, link := range pages[index].links {
			// The two lesser indexes count only for the folders below them.
			if file, _ := resolveLink(t, index, link); index == "README.md" || strings.Count(file, "/") > 1 {
				linked[file] = true
			}
		}
	}
	for name := range pages {
		if !linked[name] {
			t.Errorf("no index lists %s", name)
		}
	}
}

var sourcePath = regexp.MustCompile(`(?:^|\s)(?:\./)?((?:\.ci|adapter|bus|cmd|docs|examples|intercept|internal|server)/[\w./-]*\w)`)

func TestManualNamesSourcesThatExist(t *testing.T) {
	for name, page := range readManual(t) {
		for _, code := range slices.Concat(page.spans, page.blocks["sh"]) {
			for _, match := range sourcePath.FindAllStringSubmatch(code, -1) {
				if _, err := fs.Stat(checkout, match[1]); err != nil {
					t.Errorf("%s names %s: %v", name, match[1], err)
				}
			}
		}
	}
}
