package namespace

import (
	"strings"
	"unicode/utf8"
)

// CheckPath checks that a path is in its one proper form: "/", or components
// each behind a single slash.
func CheckPath(path string) Failure {
	switch {
	case len(path) > MaxPath:
		return ErrLimit.Because("a path may have %d bytes", MaxPath)
	case path == "/":
		return Failure{}
	case !strings.HasPrefix(path, "/"):
		return ErrInvalid.Because("a path must begin with a slash")
	}
	for component := range strings.SplitSeq(path[1:], "/") {
		if f := checkComponent(component); f.Failed() {
			return f
		}
	}
	return Failure{}
}

func checkComponent(name string) Failure {
	switch {
	case len(name) > MaxComponent:
		return ErrLimit.Because("a name component may have %d bytes", MaxComponent)
	case name == "" || name == "." || name == "..":
		return ErrInvalid.Because("a name component may not be empty, . or ..")
	case strings.IndexByte(name, 0) >= 0 || strings.IndexByte(name, '/') >= 0 || !utf8.ValidString(name):
		return ErrInvalid.Because("a name component must be UTF-8, with no NUL or slash")
	}
	return Failure{}
}

// Split returns a path's parent and its last component. The root is its own
// parent, and has no name.
func Split(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// childPrefix is what the path of everything below a directory begins with.
func childPrefix(dir string) string {
	if dir == "/" {
		return dir
	}
	return dir + "/"
}
