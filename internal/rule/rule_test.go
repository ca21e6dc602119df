package rule

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryRuleAndMarkIsDescribed(t *testing.T) {
	names := map[string]bool{}
	for _, r := range All() {
		info := r.Info()
		assert.NotContains(t, []string{info.Name, info.Why, info.Source}, "", "rule %d", r)
		names[info.Name] = true
	}
	assert.Len(t, names, len(All()))
	for m := range Marks {
		assert.NotEmpty(t, m.String(), "mark %d", uint8(m))
	}
}

func TestOnlyALabBreaksARule(t *testing.T) {
	for _, r := range All() {
		assert.True(t, (*Lab)(nil).Keeps(r))
		assert.True(t, new(Lab).Keeps(r))
		assert.Equal(t, r != LockDelay, (&Lab{Broken: LockDelay}).Keeps(r))
	}
}
