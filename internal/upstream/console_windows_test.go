package upstream

import (
	"os"

	"golang.org/x/sys/windows"
)

// Under Wine a child's hidden console keeps the child's stdout open, so a scripted server that closes it would go
// unnoticed. It needs no console.
func init() {
	if os.Getenv(roleVariable) == "scripted" {
		_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("FreeConsole").Call()
	}
}
