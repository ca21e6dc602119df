package namespace

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGuardsChooseTheList(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(put("/f", "a"))
	for _, test := range []struct {
		guard Guard
		holds bool
	}{
		{Guard{Kind: IfPresent, Path: "/f"}, true},
		{Guard{Kind: IfPresent, Path: "/none"}, false},
		{Guard{Kind: IfAbsent, Path: "/f"}, false},
		{Guard{Kind: IfAbsent, Path: "/none/deeper"}, true},
		{Guard{Kind: IfEqual, Path: "/f", Contents: []byte("a")}, true},
		{Guard{Kind: IfEqual, Path: "/f"}, false},
		{Guard{Kind: IfEqual, Path: "/none"}, false},
		{Guard{Kind: IfEqual, Path: "/"}, false},
		{Guard{Kind: IfGeneration, Path: "/f", Generation: 1}, true},
		{Guard{Kind: IfGeneration, Path: "/f"}, false},
		{Guard{Kind: IfGeneration, Path: "/none"}, true},
	} {
		result := u.do(&Txn{
			Guards: []Guard{test.guard, {Kind: IfPresent, Path: "/"}},
			Then:   []Step{{StepPut, "/ran", []byte("then")}}, Else: []Step{{StepPut, "/ran", []byte("else")}},
		})
		assert.Equal(t, test.holds, result.Succeeded, "%+v", test.guard)
		assert.Equal(t, test.holds, u.read("/ran") == "then")
	}
}

func TestStepsSeeThoseBeforeThem(t *testing.T) {
	steps := newCell(t).user("ann").do(&Txn{Then: []Step{
		{StepMkdir, "/d", nil}, {StepPut, "/d/f", []byte("a")}, {StepGet, "/d/f", nil}, {StepDelete, "/d/f", nil}, {StepGet, "/d/f", nil},
	}}).Steps
	require.Len(t, steps, 5)
	assert.Equal(t, StepResult{Stat: steps[1].Stat, Contents: []byte("a")}, steps[2])
	assert.Zero(t, steps[4])
}

func TestFailedStepTakesBackAllBeforeIt(t *testing.T) {
	c, u := contenders(t, 2)
	// /l has a waiter behind a lock-delay, whose claim a deletion would drop.
	u[0].do(&Acquire{Path: "/l", Handle: 1, Mode: Exclusive, Delay: 1})
	u[1].do(acquire("/l", Exclusive))
	c.log(&Expire{Session: u[0].id})
	u[1].do(put("/a", "old"))

	before := visible(c.State)
	result := u[1].try(&Txn{Then: []Step{
		{StepPut, "/a", []byte("newer")}, {StepDelete, "/l", nil}, {StepMkdir, "/l", nil}, {StepMkdir, "/a", nil},
	}})
	assert.EqualError(t, result.Err(), `already exists: step 4, on "/a"`)
	assert.Empty(t, c.effects)
	assert.Equal(t, before, visible(c.State))
	c.serve(1)
	assert.True(t, u[1].holds())
}

func TestTransactionMayReturnOnlySoMuch(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(&SetContents{Path: "/big", Contents: make([]byte, MaxContents)})
	reads := slices.Repeat([]Step{{StepGet, "/big", nil}}, MaxTxnBytes/MaxContents)
	u.do(&Txn{Then: reads})
	u.refused(ErrLimit, &Txn{Then: append(reads, Step{StepMkdir, "/d", nil}, reads[0])})
	assert.False(t, u.exists("/d"))
}
