//go:build !linux

package upstream

import "io"

// pipeGauge knows nothing here: only Linux tells the writer of a pipe how much is unread.
type pipeGauge struct{}

func newPipeGauge(io.Writer) *pipeGauge { return new(pipeGauge) }

func (*pipeGauge) unread() (bytes int, known bool) { return 0, false }

func (*pipeGauge) close() {}
