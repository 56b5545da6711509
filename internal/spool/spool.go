// Package spool keeps bytes for later: a few in memory, and more in a temporary file.
package spool

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// Buffer is written to, then read, then closed.
type Buffer struct {
	inMemory int
	small    []byte
	file     *os.File // nil while all is in memory
	size     int64
}

// New returns a buffer that moves to a file once it holds more than some bytes.
func New(inMemory int) *Buffer { return &Buffer{inMemory: inMemory} }

// Write implements io.Writer.
func (b *Buffer) Write(data []byte) (n int, err error) {
	if b.file == nil && len(b.small)+len(data) <= b.inMemory {
		b.small, b.size = append(b.small, data...), b.size+int64(len(data))
		return len(data), nil
	}
	if b.file == nil {
		err = b.moveToFile()
	}
	if err == nil {
		n, err = b.file.Write(data)
	}
	b.size += int64(n)
	if err != nil {
		return n, fmt.Errorf("writing a temporary file, for which TMPDIR can name another folder: %w", err)
	}
	return n, nil
}

func (b *Buffer) moveToFile() (err error) {
	if b.file, err = os.CreateTemp("", "tidemark-"); err != nil {
		return err
	}
	_ = os.Remove(b.file.Name()) // so that a crash leaves nothing behind. Windows refuses, and Close tries again.
	_, err = b.file.Write(b.small)
	b.small = nil
	return err
}

// Size counts the bytes that have been written.
func (b *Buffer) Size() int64 { return b.size }

// Reader reads them from the start.
func (b *Buffer) Reader() io.Reader {
	if b.file == nil {
		return bytes.NewReader(b.small)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// Close deletes the file.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
}
