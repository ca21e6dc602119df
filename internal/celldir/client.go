package celldir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chubby/chubby/internal/cellfile"
	"github.com/chubby/chubby/internal/certs"
	"github.com/chubby/chubby/namespace"
)

const maxPrincipal = 64 // X.509's bound on a common name

// Certify fills the vacant directory out with all that a principal needs to use
// the cell whose cell.toml is at path: a certificate, its key, and a cell.toml.
func Certify(path, principal string, lifetime time.Duration, out string) error {
	// A colon is kept for the names of replicas.
	odd := func(r rune) bool {
		return r == ':' || r == utf8.RuneError || unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}
	if principal == "" || len(principal) > maxPrincipal || strings.ContainsFunc(principal, odd) {
		return fmt.Errorf("%w: a principal is 1 to %d bytes of text with no space or colon, not %q", ErrSettings, maxPrincipal, principal)
	}
	f, err := cellfile.Read(path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSettings, err)
	}
	if f.TLS == nil {
		return fmt.Errorf("the cell in %s does not use TLS; clients name themselves with --principal", path)
	}
	ca, err := certs.LoadAuthority(filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := RequireVacant(out); err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	f.TLS = new(certs.Named("client"))
	issue := ca.IssueClient
	if principal == namespace.ProxyPrincipal {
		issue = ca.IssueServer
	}
	if err := issue(principal, lifetime, f.TLS.In(out)); err != nil {
		return err
	}
	return f.Write(filepath.Join(out, cellfile.Name))
}
