package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Read returns the bytes of a regular file of at most MaxSize. It refuses anything else with an *Error, and never
// waits on a pipe or a device. A file that cannot be opened gives the error of os.Open.
func Read(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fileError(path, "this is a folder where a file is expected; move it away or name a file")
	case !info.Mode().IsRegular():
		return nil, fileError(path, "this is a pipe or a device, not a regular file; replace it with a file")
	case info.Size() > MaxSize:
		return nil, tooLarge(path)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, MaxSize+1)); err != nil {
		return nil, err
	}
	if data.Len() > MaxSize {
		return nil, tooLarge(path)
	}
	return data.Bytes(), nil
}

// ReadIfPresent is Read for a file that need not exist. A file that cannot be opened gives an *Error.
func ReadIfPresent(path string) (data []byte, missing bool, err error) {
	data, err = Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, true, nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fileError(path, fmt.Sprintf("the file cannot be read (%v); check its owner and mode", failure.Err))
	}
	return data, false, err
}
