package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/sim"
)

// ample is a patience that no sound run outlasts, however busy the machine.
const ample = 5 * time.Minute

func builds(t *testing.T) {
	if os.Getenv("CHUBBY_LABS") == "" {
		t.Skip("each grading is a build; run 'make labs'")
	}
	t.Parallel()
}

func failureOf(t *testing.T, l Lab, dir string, patience time.Duration) *Failure {
	t.Helper()
	f, err := l.Grade(t.Context(), checkout, dir, patience)
	require.NoError(t, err)
	require.NotNil(t, f, "it passed")
	return f
}

func TestGradeFailsEachBlankAndPassesTheRealCode(t *testing.T) {
	for _, l := range All {
		t.Run(l.Name, func(t *testing.T) {
			builds(t)
			dir := t.TempDir()
			toEdit, err := l.Start(checkout, dir)
			require.NoError(t, err)
			list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "./...")
			list.Dir = dir
			said, err := list.CombinedOutput()
			require.NoError(t, err, "the copy lacks a package or an embedded file: %s", said)

			// Nothing outside the lab's files is used, so this does no harm.
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "sim")))
			f := failureOf(t, l, dir, ample)
			assert.Regexp(t, toEdit[0]+`:\d+: \w+ is not written yet`, f.Violation)
			assert.Contains(t, string(f.Page), "is not written yet")

			for _, name := range toEdit {
				asSaved := "\ufeff" + strings.ReplaceAll(read(t, checkout, name), "\n", "\r\n")
				if l.Name != "invalidation" { // once is enough, and the real text is already compiled
					asSaved = read(t, checkout, name)
				}
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(asSaved), 0o666))
			}
			f, err = l.Grade(t.Context(), checkout, dir, ample)
			require.NoError(t, err)
			assert.Nil(t, f)
		})
	}
}

func TestGradeShrinksASubtleBugThatOnlyARandomRunFinds(t *testing.T) {
	builds(t)
	f := failureOf(t, acceptor, handIn(t, "m.From <= n.trimmed", "false"), ample)
	require.Regexp(t, `^seed-\d+$`, f.Found)
	t.Logf("%s: %s\n%s", f.Found, f.Violation, f.Scenario)
	assert.NotContains(t, f.Scenario, "settle", "it is not shrunk")
	assert.NotEmpty(t, f.Page)

	s, err := sim.Parse(ScenarioFile, []byte(f.Scenario))
	require.NoError(t, err)
	sound, err := sim.Run(t.Context(), s, sim.Options{})
	require.NoError(t, err)
	assert.Empty(t, sound.Violation)
}

func TestGradeStopsCodeThatRunsAway(t *testing.T) {
	const admits = "func (n *Node) admits(from ReplicaID, b Ballot) bool {"
	for name, c := range map[string]struct {
		code     string
		patience time.Duration
	}{
		"loop":      {"for n.now > 0 {}", 5 * time.Second},
		"recursion": {"n.admits(from, b)", ample},
		"memory":    {"for n.now > 0 { n.write(Change{Value: make([]byte, 1<<20)}) }", ample},
	} {
		t.Run(name, func(t *testing.T) {
			builds(t)
			f := failureOf(t, acceptor, handIn(t, admits, admits+c.code), c.patience)
			assert.Equal(t, "stuck", f.Check)
			assert.Contains(t, f.Violation, "It was at paxos/acceptor.go:")
			assert.Contains(t, f.Scenario, "cell ")
		})
	}
}

func TestGradePassesOnWhatTheCompilerSays(t *testing.T) {
	builds(t)
	_, err := acceptor.Grade(t.Context(), checkout, handIn(t, "n.raisePromise(m.Ballot)", "n.promiseTo(m.Ballot)"), ample)
	require.ErrorContains(t, err, "does not compile")
	assert.Regexp(t, `\npaxos/acceptor.go:\d+:\d+: n.promiseTo undefined`, err.Error())
}
