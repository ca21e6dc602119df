package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// huntTimeout ends a search in which a bug has made the code spin.
const huntTimeout = 5 * time.Minute

// control changes nothing. It is in the kernel, so that the models run too.
var control = bug{File: "paxos/doc.go", Old: "\npackage paxos", New: "\npackage paxos"}

// runControl requires the searches to pass with no bug planted. Otherwise they would seem to find every bug.
func runControl(ctx context.Context, seeds int) error {
	finding, err := hunt(ctx, control, seeds)
	if finding != "" {
		return fmt.Errorf("the searches fail with no bug planted: %s", finding)
	}
	return err
}

// hunt builds the searches with a bug in them. It returns how they found it, or "".
func hunt(ctx context.Context, b bug, seeds int) (finding string, _ error) {
	dir, err := os.MkdirTemp("", "mutant")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program, err := build(ctx, b, dir)
	if err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, huntTimeout)
	defer cancel()
	search := exec.CommandContext(limited, program, "-seeds", fmt.Sprint(seeds), fmt.Sprint("-models=", strings.HasPrefix(b.File, "paxos/")))
	said, err := search.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "a run never ended", nil
	}
	if crash, crashed := errors.AsType[*exec.ExitError](err); crashed {
		firstLine, _, _ := strings.Cut(string(crash.Stderr), "\n")
		return "a run crashed: " + firstLine, nil
	}
	return strings.TrimSpace(string(said)), err
}

func build(ctx context.Context, b bug, dir string) (program string, _ error) {
	text, err := b.planted(".")
	if err != nil {
		return "", err
	}
	changed, overlay, program := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "searches")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{b.File: changed}})
	if err := errors.Join(err, os.WriteFile(changed, []byte(text), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	said, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-overlay", overlay, "-o", program, "./internal/testing/mutants/searches").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("it does not build: %w\n%s", err, said)
	}
	return program, nil
}
