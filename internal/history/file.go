package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a history file. A line has room for a cas of two values of the
// largest size, with every byte escaped.
const (
	MaxLineBytes = 4 << 20
	MaxCalls     = 10_000_000
)

// field tells a key that is missing from one that is null.
type field[T any] struct {
	given bool
	value *T
}

func (f *field[T]) UnmarshalJSON(data []byte) error {
	f.given = true
	return json.Unmarshal(data, &f.value)
}

func (f field[T]) MarshalJSON() ([]byte, error) { return json.Marshal(f.value) }

// record is one line of a file. Other keys are ignored, so that a history can
// carry notes of its own.
type record struct {
	Client *int          `json:"client"`
	Name   string        `json:"name,omitempty"`
	Op     string        `json:"op"`
	Path   string        `json:"path"`
	Expect field[string] `json:"expect,omitzero"`
	Value  field[string] `json:"value"`
	OK     *bool         `json:"ok,omitempty"`
	Call   *int64        `json:"call"`
	Return field[int64]  `json:"return"`
}

// Parse reads a history file: JSON Lines, one call a line. An error names the
// line and the cause.
func Parse(r io.Reader) ([]Call, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLineBytes)
	var calls []Call
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if len(calls) == MaxCalls {
			return nil, fmt.Errorf("line %d: over the limit of %d calls", n, MaxCalls)
		}
		call, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		call.Line = n
		calls = append(calls, call)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: over the limit of %d bytes a line", n, MaxLineBytes)
	}
	return calls, lines.Err()
}

func parseLine(line []byte) (Call, error) {
	// encoding/json would turn every invalid byte into U+FFFD, and so make
	// different values equal.
	if !utf8.Valid(line) {
		return Call{}, errors.New("not UTF-8")
	}
	var r record
	err := json.Unmarshal(line, &r)
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return Call{}, fmt.Errorf("%q must be %s, not a JSON %s", mistyped.Field, fieldTypes[mistyped.Field], mistyped.Value)
	case mistyped != nil:
		return Call{}, fmt.Errorf("each line must be one JSON object, not a JSON %s", mistyped.Value)
	case err != nil:
		return Call{}, fmt.Errorf("each line must be one JSON object: %w", err)
	}
	return r.call()
}

var fieldTypes = map[string]string{
	"client": "an integer", "call": "an integer", "return": "an integer or null", "ok": "true or false",
	"name": "a string", "op": "a string", "path": "a string", "value": "a string or null", "expect": "a string or null",
}

func (r *record) call() (Call, error) {
	op := slices.Index(opNames[:], strings.ToLower(r.Op))
	if op < 0 {
		return Call{}, fmt.Errorf(`"op" must be "read", "write" or "cas", not %s`, quote(r.Op))
	}
	if err := r.validate(Op(op)); err != nil {
		return Call{}, err
	}
	c := Call{
		Client: *r.Client, Name: r.Name, Op: Op(op), Path: path.Clean(r.Path),
		Value: valueOf(r.Value), Expect: valueOf(r.Expect), Call: *r.Call, Return: Never,
	}
	if r.Return.value != nil {
		c.Return = *r.Return.value
		c.OK = c.Op == CAS && *r.OK
	}
	return c, nil
}

func (r *record) validate(op Op) error {
	returned := r.Return.value != nil
	switch {
	case r.Client == nil:
		return errors.New(`"client" is missing`)
	case r.Path == "":
		return errors.New(`"path" is missing`)
	case r.Call == nil:
		return errors.New(`"call" is missing`)
	case !r.Return.given:
		return errors.New(`"return" is missing; write null if the outcome is unknown`)
	case returned && *r.Return.value < *r.Call:
		return fmt.Errorf("returns at %d, before it is called at %d", *r.Return.value, *r.Call)
	case returned && *r.Return.value == Never:
		return errors.New(`"return" is too large; write null if the outcome is unknown`)
	case !r.Value.given && (returned || op != Read):
		return errors.New(`"value" is missing; write null for an absent file`)
	case op == CAS && !r.Expect.given:
		return errors.New(`a cas needs "expect"; write null for an absent file`)
	case op != CAS && r.Expect.value != nil:
		return errors.New(`only a cas has "expect"`)
	case op == CAS && returned && r.OK == nil:
		return errors.New(`a cas that returned needs "ok"`)
	case !returned && r.OK != nil:
		return errors.New(`a call whose "return" is null cannot have "ok"`)
	case op != CAS && r.OK != nil && !*r.OK:
		return errors.New(`only a cas can have "ok":false; leave out a call that surely did nothing`)
	}
	return nil
}

func valueOf(f field[string]) Value {
	if f.value == nil {
		return Value{}
	}
	return Holding(*f.value)
}

func fieldOf(v Value) field[string] {
	if !v.Present {
		return field[string]{given: true}
	}
	return field[string]{given: true, value: &v.Text}
}

// Save writes calls in the form that Parse reads.
func Save(w io.Writer, calls []Call) error {
	buffered := bufio.NewWriter(w)
	out := json.NewEncoder(buffered)
	for i, c := range calls {
		if !utf8.ValidString(c.Path) || !utf8.ValidString(c.Value.Text) || !utf8.ValidString(c.Expect.Text) {
			return fmt.Errorf("call %d: a history file can hold only UTF-8 paths and values", i+1)
		}
		r := record{Client: &c.Client, Name: c.Name, Op: c.Op.String(), Path: c.Path, Value: fieldOf(c.Value), Call: &c.Call}
		if c.Op == CAS {
			r.Expect = fieldOf(c.Expect)
		}
		if c.Return != Never {
			r.Return.value = &c.Return
			if c.Op == CAS {
				r.OK = &c.OK
			}
		}
		if err := out.Encode(r); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
