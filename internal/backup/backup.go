// Package backup writes and reads backup files.
//
// A file is a line that names the format, a header, the rows of one snapshot, and
// the SHA-256 of all that. The header and each row follow their 4-byte length.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/chubby/chubby/internal/atomicfile"
	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/transport"
)

const (
	kind      = "chubby backup "
	firstLine = kind + "1\n"
)

// Reasons to refuse a file.
var (
	ErrNotBackup   = errors.New("not a backup")
	ErrNewerFormat = errors.New("the backup's format is newer than this program")
	ErrDamaged     = errors.New("the backup is damaged")
)

// Header says what a backup is of.
type Header struct {
	Cell   wire.Identity
	Voters int
	Slot   paxos.Slot
	Taken  int64 // in seconds since 1970
	Rows   int
}

// Time returns when the backup was taken.
func (h Header) Time() time.Time { return time.Unix(h.Taken, 0).UTC() }

// Code lays the header out.
func (h *Header) Code(c *codec.Coder) {
	codec.Nested(c, &h.Cell)
	codec.Int(c, &h.Voters)
	codec.Uint(c, &h.Slot)
	codec.Int(c, &h.Taken)
	codec.Int(c, &h.Rows)
}

// Write saves h.Rows rows, which it takes from next a page at a time. Path changes
// only once all is on disk, and only if it was absent, empty or a backup.
func Write(path string, h Header, next func() ([]paxos.Row, error)) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, func(file io.Writer) error {
		sum := sha256.New()
		out := io.MultiWriter(file, sum)
		var coder codec.Coder
		buf := appendRecord(&coder, []byte(firstLine), &h)
		for left := h.Rows; left > 0; {
			rows, err := next()
			if err != nil {
				return err
			}
			if len(rows) == 0 || len(rows) > left {
				return fmt.Errorf("a page of %d rows came when %d were left", len(rows), left)
			}
			for i := range rows {
				buf = appendRecord(&coder, buf, &rows[i])
			}
			if _, err := out.Write(buf); err != nil {
				return err
			}
			buf, left = buf[:0], left-len(rows)
		}
		_, err := file.Write(sum.Sum(nil))
		return err
	})
}

func appendRecord(c *codec.Coder, buf []byte, r codec.Record) []byte {
	start := len(buf)
	buf = c.Append(append(buf, 0, 0, 0, 0), r)
	binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start-4))
	return buf
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(kind))))
	if err == nil && len(start) > 0 && string(start) != kind {
		return fmt.Errorf("%s exists and is %w, so it will not be replaced", path, ErrNotBackup)
	}
	return err
}

// Read returns a backup's contents, once it has checked every byte.
func Read(file io.Reader) (h Header, rows []paxos.Row, err error) {
	sum, buffered := sha256.New(), bufio.NewReaderSize(file, 64<<10)
	in := io.TeeReader(buffered, sum)
	first, err := io.ReadAll(io.LimitReader(in, int64(len(firstLine))))
	switch {
	case err != nil:
		return h, nil, err
	case !bytes.HasPrefix(first, []byte(kind)):
		return h, nil, ErrNotBackup
	case string(first) > firstLine && first[len(kind)] != firstLine[len(kind)]:
		return h, nil, ErrNewerFormat
	}
	err = readRecord(in, &h)
	for err == nil && len(rows) < h.Rows {
		rows = append(rows, paxos.Row{})
		err = readRecord(in, &rows[len(rows)-1])
	}
	if err != nil {
		return Header{}, nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	rest, err := io.ReadAll(io.LimitReader(buffered, sha256.Size+1))
	if err == nil && (!bytes.Equal(rest, sum.Sum(nil)) || len(rows) == 0) {
		return Header{}, nil, fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return h, rows, err
}

func readRecord(in io.Reader, r codec.Record) error {
	var size uint32
	err := binary.Read(in, binary.BigEndian, &size)
	if size > transport.MaxFrame {
		return fmt.Errorf("a record claims to have %d bytes", size)
	}
	body := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(in, body)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it ends too soon")
	case err != nil:
		return err
	}
	return codec.Decode(body, r)
}
