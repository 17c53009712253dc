package fileid

import "fmt"

// Persistent is an ID for storing, or "" for a path that cannot be examined. It leaves out the device, whose number may
// change at a reboot, and has the time of creation, since a deleted folder's index is soon given to another.
func Persistent(path string) string {
	id, err := Of(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(id.index, createdAt(path))
}
