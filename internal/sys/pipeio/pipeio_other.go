//go:build !linux

package pipeio

import (
	"io"
	"os"
)

// Direct returns the file, since only Linux lets a program make system calls by itself.
func Direct(file File) io.ReadWriter { return file }

// Inherited returns the file as it is.
func Inherited(file *os.File) (stream io.ReadWriter, release func()) { return file, func() {} }
