package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPaperNotesHoldTodaysFigures(t *testing.T) {
	notes, err := os.ReadFile("../../PAPER_NOTES.md")
	require.NoError(t, err)
	var table strings.Builder
	report(&table, 50)
	assert.True(t, strings.Contains(string(notes), table.String()), "PAPER_NOTES.md should have:\n%s", &table)
}
