package daemon

import (
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// A socket wakes its writer each time that its reader takes a message, which doubles the wake-ups of a call.
// A pipe does not, so the client offers a pair.

// answerPipeSize lets a large result cross in a few turns.
const answerPipeSize = 256 << 10

// sendOfferingPipes writes line with the host's ends of two pipes attached, and returns the client's, if any.
func sendOfferingPipes(socket *net.UnixConn, line []byte) (pipes *wire, err error) {
	var requests, answers [2]int
	var rights []byte
	if unix.Pipe2(requests[:], unix.O_NONBLOCK|unix.O_CLOEXEC) == nil {
		defer unix.Close(requests[0]) //nolint:errcheck // The host has its own copy.
		output := os.NewFile(uintptr(requests[1]), "host")
		if unix.Pipe2(answers[:], unix.O_NONBLOCK|unix.O_CLOEXEC) == nil {
			defer unix.Close(answers[1]) //nolint:errcheck // The host has its own copy.
			_, _ = unix.FcntlInt(uintptr(answers[0]), unix.F_SETPIPE_SZ, answerPipeSize)
			pipes, rights = new(newWire(os.NewFile(uintptr(answers[0]), "host"), output)), unix.UnixRights(requests[0], answers[1])
		} else {
			_ = output.Close()
		}
	}
	n, _, err := socket.WriteMsgUnix(line, rights, nil)
	if err == nil && n < len(line) {
		_, err = socket.Write(line[n:])
	}
	return pipes, err
}

// receiveOfferedPipes reads the start of the greeting, and the pipes that came with it, if any.
func receiveOfferedPipes(socket *net.UnixConn) (start []byte, pipes *wire) {
	start, control := make([]byte, 1), make([]byte, unix.CmsgSpace(2*4))
	n, controlSize, _, _, err := socket.ReadMsgUnix(start, control)
	if err != nil {
		return nil, nil
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) == 2 && unix.SetNonblock(fds[0], true) == nil && unix.SetNonblock(fds[1], true) == nil {
		return start[:n], new(newWire(os.NewFile(uintptr(fds[0]), "client"), os.NewFile(uintptr(fds[1]), "client")))
	}
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
	return start[:n], nil
}
