package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
)

// MaxList is the most elements that a list may hold. An element can be far
// larger in memory than its encoding, so the input's length is no bound.
const MaxList = 1 << 16

// pointer is a *T that is a Record.
type pointer[T any] interface {
	*T
	Record
}

// Nested visits a record behind its length, so that it can gain fields.
func Nested(c *Coder, r Record) {
	if c.decoding {
		body := c.take()
		rest := c.buf
		c.buf = body
		r.Code(c)
		if !c.failed {
			c.buf = rest
		}
		return
	}
	// Most records are short: leave one byte for the length, and make room
	// afterwards if it takes more.
	start := len(c.buf)
	c.buf = append(c.buf, 0)
	r.Code(c)
	if size := len(c.buf) - start - 1; size < oneByte {
		c.buf[start] = byte(size)
		return
	}
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(len(c.buf)-start-1))
	c.buf = slices.Replace(c.buf, start, start+1, length[:n]...)
}

// Optional visits a record that may be nil: a boolean, then the nested record.
func Optional[T any, P pointer[T]](c *Coder, v **T) {
	present := *v != nil
	Bool(c, &present)
	if c.decoding {
		*v = nil
		if present {
			*v = new(T)
		}
	}
	if present {
		Nested(c, P(*v))
	}
}

// List visits a count, then each element. Empty decodes as nil.
func List[T any](c *Coder, v *[]T, element func(*Coder, *T)) {
	n := uint64(len(*v))
	Uint(c, &n)
	if !c.decoding {
		for i := range *v {
			element(c, &(*v)[i])
		}
		return
	}
	*v = nil
	if n > MaxList {
		c.fail()
	}
	// Past a little room, the slice grows as elements decode, so a false count costs little.
	*v = slices.Grow(*v, int(min(n, 32, uint64(len(c.buf)))))
	for ; n > 0 && !c.failed; n-- {
		var zero T
		*v = append(*v, zero)
		element(c, &(*v)[len(*v)-1])
	}
}

// Records visits a list of nested records.
func Records[T any, P pointer[T]](c *Coder, v *[]T) {
	List(c, v, func(c *Coder, element *T) { Nested(c, P(element)) })
}

// Union gives a tag to each of the pointer types that an interface I may hold.
type Union[I Record] struct {
	tags  map[reflect.Type]uint8
	types [256]reflect.Type
}

// NewUnion takes a nil pointer of each type, under its tag.
func NewUnion[I Record](cases map[uint8]I) *Union[I] {
	u := &Union[I]{tags: map[reflect.Type]uint8{}}
	for tag := range u.types {
		if example, ok := cases[uint8(tag)]; ok {
			u.tags[reflect.TypeOf(example)] = uint8(tag)
			u.types[tag] = reflect.TypeOf(example).Elem()
		}
	}
	return u
}

// Tag returns the tag of v's type.
func (u *Union[I]) Tag(v I) uint8 {
	tag, ok := u.tags[reflect.TypeOf(v)]
	if !ok {
		panic(fmt.Sprintf("codec: %T is not in the union", v))
	}
	return tag
}

// New returns an empty record of the type with the given tag, if there is one.
func (u *Union[I]) New(tag uint8) (v I, ok bool) {
	if u.types[tag] == nil {
		return v, false
	}
	return reflect.TypeAssert[I](reflect.New(u.types[tag]))
}

// Code visits a tag, then the nested record.
func (u *Union[I]) Code(c *Coder, v *I) {
	var tag uint8
	if !c.decoding {
		tag = u.Tag(*v)
	}
	Uint(c, &tag)
	if c.decoding {
		var ok bool
		*v, ok = u.New(tag)
		if !ok {
			c.fail()
			return
		}
	}
	Nested(c, *v)
}
