package daemon

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// makePrivate replaces the folder's inherited access list with one that names the user alone.
func makePrivate(dir string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	access, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, access, nil)
}

// shorten returns the 8.3 form of dir.
func shorten(dir string) (short string, release func(), err error) {
	long, err := windows.UTF16FromString(dir)
	if err != nil {
		return "", nil, err
	}
	buffer := make([]uint16, len(long)+windows.MAX_PATH)
	_, err = windows.GetShortPathName(&long[0], &buffer[0], uint32(len(buffer)))
	return windows.UTF16ToString(buffer), func() {}, err
}

// notifyUsageSignal does nothing, since Windows has no signal to spare.
func notifyUsageSignal(chan<- os.Signal) {}

// startDetached starts a process with no console and, where the caller's job allows it, outside that job.
func startDetached(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	const detached = windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP
	for _, flags := range []uint32{detached | windows.CREATE_BREAKAWAY_FROM_JOB, detached} {
		cmd = command()
		cmd.Dir, _ = windows.GetSystemDirectory()
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}
