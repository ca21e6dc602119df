// Package cellfile reads and writes cell.toml, which tells clients where a cell is.
package cellfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/chubby/chubby/client"
)

const (
	// Name is the file's name in a cell's directory.
	Name = "cell.toml"
	// DefaultPort is where the first replica of a local cell listens.
	DefaultPort = 7100
	// DefaultReplicas is the size of a cell unless another is asked for.
	DefaultReplicas = 5

	maxSize = 1 << 20
)

// File is the contents of a cell.toml.
type File struct {
	ID       string    `toml:"id" comment:"Clients refuse any other cell found at these addresses."`
	Replicas []Replica `toml:"replica"`
}

// Replica is one member of the cell.
type Replica struct {
	ID   string `toml:"id"`
	Addr string `toml:"addr"`
}

// Read loads and checks the file at path.
func Read(path string) (File, error) {
	in, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, maxSize+1))
	if err != nil {
		return File{}, err
	}
	f, err := parse(data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func parse(data []byte) (f File, err error) {
	if len(data) > maxSize {
		return f, fmt.Errorf("a cell file is at most %d bytes", maxSize)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, 0) >= 0 {
		return f, errors.New("not UTF-8 text")
	}
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&f); err != nil {
		return f, locate(err)
	}
	return f, f.check()
}

// locate adds the line to a decoding error.
func locate(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func (f File) check() error {
	if len(f.Replicas) == 0 {
		return errors.New("there is no [[replica]]")
	}
	seen := map[string]bool{}
	for _, r := range f.Replicas {
		// An id names the replica's directory.
		if !filepath.IsLocal(r.ID) || seen[r.ID] {
			return fmt.Errorf("each replica needs an id of its own, and %q is not one", r.ID)
		}
		seen[r.ID] = true
		if err := checkAddr(r.Addr); err != nil {
			return fmt.Errorf("replica %q: %w", r.ID, err)
		}
	}
	return nil
}

func checkAddr(addr string) error {
	_, port, _ := net.SplitHostPort(addr)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q is not host:port", addr)
	}
	return nil
}

// Write replaces the file at path in one step, so no reader sees half of it.
func (f File) Write(path string) error {
	data, err := toml.Marshal(f)
	if err != nil {
		return err
	}
	out, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return err
	}
	return os.Rename(out.Name(), path)
}

// Config returns the settings with which a client reaches the cell.
func (f File) Config() client.Config {
	config := client.Config{CellID: f.ID}
	for _, r := range f.Replicas {
		config.Addrs = append(config.Addrs, r.Addr)
	}
	return config
}

// Resolve finds a cell as users name one: by its cell.toml or the directory that
// holds it, by host:port,host:port, or by nothing for the default local cell.
func Resolve(spec string) (config client.Config, err error) {
	if spec == "" {
		for i := range DefaultReplicas {
			config.Addrs = append(config.Addrs, Loopback(DefaultPort+i))
		}
		return config, nil
	}
	info, err := os.Stat(spec)
	if err == nil || !strings.Contains(spec, ":") || strings.ContainsAny(spec, `/\`) {
		if err == nil && info.IsDir() {
			spec = filepath.Join(spec, Name)
		}
		f, err := Read(spec)
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("a cell is a %s or host:port,host:port: %w", Name, err)
		}
		return f.Config(), err
	}
	config.Addrs = strings.Fields(strings.ReplaceAll(spec, ",", " "))
	for _, addr := range config.Addrs {
		if err := checkAddr(addr); err != nil {
			return client.Config{}, err
		}
	}
	return config, nil
}

// Loopback returns the address of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
