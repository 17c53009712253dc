package upstream

import "io"

// nonBlockingWriter writes nothing, since a write to a full anonymous pipe always waits on Windows.
func nonBlockingWriter(io.Writer) func([]byte) int { return func([]byte) int { return 0 } }
