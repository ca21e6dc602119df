package namespace

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/codec"
)

// BenchmarkWrite is what each replica does for a write: it decodes the command, applies
// it, and later saves the rows that changed.
func BenchmarkWrite(b *testing.B) {
	for _, files := range []int{64, 22_000, 220_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			s, err := Load(FirstRows(), nil)
			require.NoError(b, err)
			created, _ := s.Apply(&Command{Op: &CreateSession{Principal: "alice", Nonce: 1}})
			commands := make([][]byte, files)
			for i := range commands {
				commands[i] = codec.Encode(&Command{Op: &SetContents{Path: fmt.Sprint("/file", i), Contents: make([]byte, 256)}})
			}
			var coder codec.Coder
			var c Command
			number := uint64(16)
			write := func(file int) {
				err := coder.Decode(commands[file], &c)
				number++
				c.Session, c.Number, c.Unanswered = created.Session, number, number/8*8-8
				if result, _ := s.Apply(&c); err != nil || result.Failed() {
					b.Fatal(err, result.Err())
				}
				if number%1500 == 0 {
					s.Changes()
				}
			}
			for file := range files {
				write(file)
			}
			b.ReportAllocs()
			for b.Loop() {
				write(rand.IntN(files))
			}
		})
	}
}
