package nameserver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/namespace"
)

// labelsOf returns a name's labels in lower case, and with no escapes.
func labelsOf(name string) (labels []string) {
	packed := make([]byte, 256)
	_, _ = dns.PackDomainName(name, packed, 0, nil, false) // It has just been unpacked.
	for ; packed[0] != 0; packed = packed[1+packed[0]:] {
		labels = append(labels, lower(string(packed[1:1+packed[0]])))
	}
	return labels
}

// lower folds case as DNS does, which is in ASCII alone.
func lower(text string) string {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] = b - 'A' + 'a'
		}
	}
	return string(folded)
}

// find reads the node that some labels name, the last label being a child of root.
func find(ctx context.Context, s *client.Session, root string, labels []string) (name string, contents []byte, stat client.Stat, err error) {
	name = root
	for i, label := range slices.Backward(labels) {
		if strings.Contains(label, "/") || namespace.CheckPath("/"+label).Failed() {
			return "", nil, stat, client.ErrNotFound
		}
		dir := name
		name = dir + "/" + label
		if contents, stat, err = s.Get(ctx, name); errors.Is(err, client.ErrNotFound) {
			if name, err = inAnotherCase(ctx, s, dir, label); err == nil {
				contents, stat, err = s.Get(ctx, name)
			}
		}
		// Only a node's own ACL counts, never that of a directory above it.
		if err != nil && (i == 0 || !errors.Is(err, client.ErrDenied)) {
			return "", nil, stat, err
		}
	}
	return name, contents, stat, nil
}

// inAnotherCase looks through a directory for a child that has capitals in its name.
func inAnotherCase(ctx context.Context, s *client.Session, dir, label string) (string, error) {
	h, err := s.Open(ctx, dir, client.OpenOptions{})
	if err != nil {
		return "", err
	}
	defer h.Close(ctx)
	children, err := h.ReadDir(ctx)
	if err != nil && !errors.Is(err, client.ErrNotDirectory) && !errors.Is(err, client.ErrHandleInvalid) {
		return "", err
	}
	for _, child := range children {
		if len(child.Name) == len(label) && lower(child.Name) == label {
			return dir + "/" + child.Name, nil
		}
	}
	return "", client.ErrNotFound
}
