// Package docs holds the manual, and the test that keeps its links true.
package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	link        = regexp.MustCompile("\\[([^\\]\n]*)\\]\\(([^)\\s]+)\\)")
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	identifier  = regexp.MustCompile("^`(\\w+)`$")
	heading     = regexp.MustCompile("(?m)^#+ (.*)$")
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

func anchors(t *testing.T, page string) (names []string) {
	for _, h := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return names
}

func declarations(t *testing.T, source string) (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), source, nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			names = append(names, node.Name.Name)
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		}
	}
	return names
}

// A link's file must exist. If it names a heading, that must be there too; and if
// its text is a Go name, the file must declare it.
func TestLinksAreTrue(t *testing.T) {
	pages := []string{"../README.md", "../PAPER_NOTES.md"}
	for _, pattern := range []string{"*.md", "*/*.md"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		pages = append(pages, found...)
	}
	named := 0
	for _, page := range pages {
		for _, l := range link.FindAllStringSubmatch(prose(t, page), -1) {
			path, anchor, _ := strings.Cut(l[2], "#")
			target := filepath.Join(filepath.Dir(page), path)
			if path == "" {
				target = page
			}
			if _, err := os.Stat(target); strings.Contains(path, "://") || !assert.NoError(t, err, "%s: %s", page, l[0]) {
				continue
			}
			if anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "%s: %s", page, l[0])
			}
			if name := identifier.FindStringSubmatch(l[1]); name != nil && strings.HasSuffix(target, ".go") {
				named++
				assert.True(t, slices.Contains(declarations(t, target), name[1]), "%s: %s declares no %s", page, path, name[1])
			}
		}
	}
	assert.Positive(t, named)
}
