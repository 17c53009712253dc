//go:build unix && !linux

package upstream

import "syscall"

// writeNow writes to a descriptor that cannot block.
func writeNow(fd uintptr, data []byte) int {
	n, _ := syscall.Write(int(fd), data)
	return max(n, 0)
}
