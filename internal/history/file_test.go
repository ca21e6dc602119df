package history

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample(t testing.TB) string {
	data, err := os.ReadFile("testdata/sample.jsonl")
	require.NoError(t, err)
	return string(data)
}

func TestSaveWritesWhatParseRead(t *testing.T) {
	calls, err := Parse(strings.NewReader(sample(t)))
	require.NoError(t, err)
	assert.Equal(t, Call{Client: 0, Op: Write, Path: "/ls/local/x", Call: 41, Return: Never, Line: 4}, calls[3])
	var saved strings.Builder
	require.NoError(t, Save(&saved, calls))
	assert.Equal(t, sample(t), saved.String())

	assert.ErrorContains(t, Save(&saved, []Call{{Value: Holding("\xff")}}), "only UTF-8")
}

func TestParseTakesFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Parse(strings.NewReader(sample(t)))
	require.NoError(t, err)
	messy := "\ufeff" + strings.NewReplacer("\n", " \r\n", `"op":"read"`, "\t\"Op\": \"READ\", \"note\":1", "/x", "//x/").Replace(sample(t)) + "\r\n\r\n"
	got, err := Parse(strings.NewReader(messy))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestParseNamesLineAndCause(t *testing.T) {
	const head = `{"client":0,"path":"/x","call":5,`
	for line, want := range map[string]string{
		`[1]`:                               "one JSON object, not a JSON array",
		`{"client":0`:                       "one JSON object",
		"\xff":                              "not UTF-8",
		`{"op":"read"}`:                     `"client" is missing`,
		head + `"op":"get"}`:                `not "get"`,
		head + `"op":"read","value":"1"}`:   `"return" is missing`,
		head + `"op":"read","return":6}`:    `"value" is missing`,
		head + `"op":"read","return":4}`:    "returns at 4, before it is called at 5",
		head + `"op":"read","return":6.5}`:  `"return" must be an integer or null`,
		head + `"op":"read","value":1}`:     `"value" must be a string or null, not a JSON number`,
		strings.Repeat(" ", MaxLineBytes+1): "over the limit of 4194304 bytes",

		head + `"op":"cas","value":"1","return":6}`:                            `needs "expect"`,
		head + `"op":"cas","expect":null,"value":"1","return":6}`:              `needs "ok"`,
		head + `"op":"cas","expect":null,"value":"1","ok":true,"return":null}`: `cannot have "ok"`,
		head + `"op":"write","value":"1","ok":false,"return":6}`:               `only a cas can have "ok":false`,
	} {
		_, err := Parse(strings.NewReader("\n" + line))
		assert.ErrorContains(t, err, "line 2: ")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		calls, err := Parse(bytes.NewReader(data))
		if err != nil {
			return
		}
		var saved bytes.Buffer
		require.NoError(t, Save(&saved, calls))
		again, err := Parse(&saved)
		require.NoError(t, err)
		for i := range calls {
			calls[i].Line = i + 1
		}
		require.Equal(t, calls, again)
		if len(calls) <= 12 {
			result := Check(t.Context(), calls)
			require.Equal(t, plainly(calls), result.Verdict, result.String())
		}
	})
}
