//go:build !linux

package upstream

import "os"

// pipeGauge knows nothing here: only Linux tells the writer of a pipe how much is unread.
type pipeGauge struct{}

func newPipeGauge(*os.File) *pipeGauge { return new(pipeGauge) }

func (*pipeGauge) unread() (bytes int, known bool) { return 0, false }

func (*pipeGauge) close() {}
