package upstream

import "os"

// nonBlockingWriter writes nothing, since a write to a full anonymous pipe always waits on Windows.
func nonBlockingWriter(*os.File) func([]byte) int { return func([]byte) int { return 0 } }
