package trace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFullTraceKeepsItsStoryAndCountsTheRest(t *testing.T) {
	full := Trace{Events: make([]Event, MaxEvents-1, MaxEvents+1)}
	for _, e := range []Event{{Kind: Sync}, {Kind: Message}, {Kind: Say, Story: true}, {Kind: Lost}} {
		full.Add(e)
	}
	assert.Equal(t, []Event{{Kind: Sync}, {Kind: Say, Story: true}}, full.Events[MaxEvents-1:])
	assert.Equal(t, 2, full.Omitted)
}

func TestLines(t *testing.T) {
	var out strings.Builder
	require.NoError(t, (&Trace{Name: "x", Seed: 7, End: 9, Events: []Event{{At: 5, Kind: Say, Text: "a\n<b>"}}}).WriteLines(&out))
	head, events, _ := strings.Cut(out.String(), "\n")
	assert.Contains(t, head, `"seed":"7"`)
	assert.NotContains(t, head, "events")
	assert.Equal(t, `{"at":5,"kind":"say","text":"a\n<b>"}`+"\n", events)
}
