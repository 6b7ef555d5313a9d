package accesslog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// input is an open log.
type input struct {
	io.ReadCloser
	path, name string
	size       int64 // -1 for a pipe
}

// open sorts the paths, so that their order cannot change a result.
func (l *Logs) open() (inputs []input, err error) {
	var seen []os.FileInfo
	for _, path := range slices.Compact(slices.Sorted(slices.Values(l.Paths))) {
		in := input{io.NopCloser(l.Stdin), path, path, -1}
		if path == "-" {
			in.name = "standard input"
		}
		if f := l.copies[path]; f != nil {
			in.size, err = f.Seek(0, io.SeekEnd)
			in.ReadCloser = io.NopCloser(io.NewSectionReader(f, 0, in.size))
		} else if path != "-" {
			var info os.FileInfo
			switch info, err = os.Stat(path); {
			case err != nil:
				return inputs, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
			case info.IsDir():
				return inputs, fmt.Errorf("%s is a directory: name the logs in it", path)
			case slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
				continue // a link such as current.log must not count twice
			case info.Mode().IsRegular():
				in.size = info.Size()
			}
			seen = append(seen, info)
			in.ReadCloser, err = os.Open(path)
		}
		if err != nil {
			return inputs, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// Keep lets Read be called more than once, by copying standard input and other
// pipes to temporary files. Call remove afterwards, also after an error.
func (l *Logs) Keep() (remove func(), err error) {
	inputs, err := l.open()
	defer closeAll(inputs)
	l.copies = map[string]*os.File{}
	for _, in := range inputs {
		if in.size < 0 && err == nil {
			var f *os.File
			if f, err = os.CreateTemp("", "weir-log-"); err == nil {
				_ = os.Remove(f.Name()) // where the system allows it, even a kill then leaves nothing
				l.copies[in.path] = f
				_, err = io.Copy(f, in)
			}
		}
	}
	return func() {
		for _, f := range l.copies {
			_ = f.Close()
			_ = os.Remove(f.Name())
		}
	}, err
}

func totalSize(inputs []input) (size int64) {
	for _, in := range inputs {
		if in.size < 0 {
			return -1
		}
		size += in.size
	}
	return size
}

func closeAll(inputs []input) {
	for _, in := range inputs {
		_ = in.Close()
	}
}
