package daemon

import (
	"errors"
	"net"
)

// checkPeer refuses a connection with another user, and returns the process id of the other end.
func checkPeer(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { pid, err = checkSocketPeer(fd) })
	return pid, errors.Join(controlErr, err)
}
