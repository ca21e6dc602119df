// Package codec holds the encoding primitives for messages and stored rows.
//
// A type describes its layout once, in a Code method that visits its fields in
// order. The same method encodes and decodes, so the two cannot drift apart.
//
// Every record is delimited, and a decoder ignores what follows the fields it
// knows. A later version may therefore append fields, each visited by [Added].
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unsafe"
)

// ErrMalformed reports bytes that are not an encoding of the expected type.
var ErrMalformed = errors.New("malformed encoding")

// Record is a type with a layout.
type Record interface {
	Code(c *Coder)
}

// Coder visits fields, either appending them to a buffer or filling them from
// one. The zero value is ready, and reusing one avoids an allocation a record.
type Coder struct {
	buf      []byte
	decoding bool
	borrow   bool
	failed   bool
}

// Encode returns r's encoding.
func Encode(r Record) []byte { return new(Coder).Append(nil, r) }

// Decode fills r from data, and keeps no reference to data.
func Decode(data []byte, r Record) error { return new(Coder).Decode(data, r) }

// Append adds r's encoding to buf. It does not write to r.
func (c *Coder) Append(buf []byte, r Record) []byte {
	*c = Coder{buf: buf}
	r.Code(c)
	buf, c.buf = c.buf, nil
	return buf
}

// Decode fills r from data, and keeps no reference to data.
func (c *Coder) Decode(data []byte, r Record) error {
	*c = Coder{buf: data, decoding: true}
	return c.fill(r)
}

// Borrow is Decode without copies: r's strings and byte slices point into
// data, and must not be used once data changes.
func (c *Coder) Borrow(data []byte, r Record) error {
	*c = Coder{buf: data, decoding: true, borrow: true}
	return c.fill(r)
}

func (c *Coder) fill(r Record) error {
	r.Code(c)
	c.buf = nil
	if c.failed {
		return ErrMalformed
	}
	return nil
}

// More reports whether to visit a field that older encoders do not write.
func (c *Coder) More() bool { return !c.decoding || len(c.buf) > 0 }

// Added visits a field that an earlier release neither writes nor reads. If the
// input ends before the field, it is zero.
func Added[T any](c *Coder, v *T, field func(*Coder, *T)) {
	if c.More() {
		field(c, v)
		return
	}
	var zero T
	*v = zero
}

// AddedIfSet is [Added] for a record's last field. It writes nothing for zero, so
// the bytes stay those of the earlier release. Records that are hashed need that.
func AddedIfSet[T comparable](c *Coder, v *T, field func(*Coder, *T)) {
	var zero T
	if c.decoding || *v != zero {
		Added(c, v, field)
	}
}

// fail empties the input, so that every later field fails without allocating.
func (c *Coder) fail() { c.failed, c.buf = true, nil }

// Numbers below oneByte, as most are, are their own varints.
const oneByte = 0x80

// putUvarint appends to c.buf itself, byte by byte. The compiler then updates only its length.
func (c *Coder) putUvarint(x uint64) {
	for ; x >= oneByte; x >>= 7 {
		c.buf = append(c.buf, byte(x)|oneByte)
	}
	c.buf = append(c.buf, byte(x))
}

// Uint visits an unsigned integer, as a varint.
func Uint[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *Coder, v *T) {
	if !c.decoding {
		c.putUvarint(uint64(*v))
		return
	}
	if len(c.buf) > 0 && c.buf[0] < oneByte {
		*v, c.buf = T(c.buf[0]), c.buf[1:]
		return
	}
	x, n := binary.Uvarint(c.buf)
	if n <= 0 || uint64(T(x)) != x {
		c.fail()
		return
	}
	*v, c.buf = T(x), c.buf[n:]
}

// Int visits a signed integer, as a zigzag varint.
func Int[T ~int | ~int64](c *Coder, v *T) {
	if !c.decoding {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	x, n := binary.Varint(c.buf)
	if n <= 0 || int64(T(x)) != x {
		c.fail()
		return
	}
	*v, c.buf = T(x), c.buf[n:]
}

// Bool visits a boolean, as one byte.
func Bool(c *Coder, v *bool) {
	switch {
	case c.decoding:
		var b uint8
		Uint(c, &b)
		*v = b != 0
	case *v:
		c.buf = append(c.buf, 1)
	default:
		c.buf = append(c.buf, 0)
	}
}

// take consumes a length and returns that many bytes of the input.
func (c *Coder) take() []byte {
	n, width := binary.Uvarint(c.buf)
	if width <= 0 || n > uint64(len(c.buf)-width) {
		c.fail()
		return nil
	}
	rest := c.buf[width:]
	c.buf = rest[n:]
	return rest[:n:n]
}

// Bytes visits a byte string: a length, then the bytes. Empty decodes as nil.
func Bytes(c *Coder, v *[]byte) {
	if !c.decoding {
		c.putUvarint(uint64(len(*v)))
		c.buf = append(c.buf, *v...)
		return
	}
	switch b := c.take(); {
	case len(b) == 0:
		*v = nil
	case c.borrow:
		*v = b
	default:
		*v = bytes.Clone(b)
	}
}

// Buffer is [Bytes], but decodes into the memory that v already has.
func Buffer(c *Coder, v *[]byte) {
	if !c.decoding {
		Bytes(c, v)
	} else {
		*v = append((*v)[:0], c.take()...)
		if len(*v) == 0 {
			*v = nil
		}
	}
}

// String visits a string, laid out as [Bytes] is.
func String[T ~string](c *Coder, v *T) {
	if !c.decoding {
		c.putUvarint(uint64(len(*v)))
		c.buf = append(c.buf, *v...)
		return
	}
	if b := c.take(); c.borrow {
		*v = T(unsafe.String(unsafe.SliceData(b), len(b)))
	} else {
		*v = T(b)
	}
}
