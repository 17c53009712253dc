package daemon

import "golang.org/x/sys/unix"

func checkSocketPeer(fd uintptr) (pid int, err error) {
	peer, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	pid, _ = unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, checkUser(peer.Uid)
}
