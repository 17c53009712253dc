package cmdline

import (
	"strings"
	"testing"
)

// Following the advice to pin a package must end the warning about it.
func FuzzUnpinned(f *testing.F) {
	f.Add("npx -y --registry r @a/b --flag")
	f.Add("cmd /c uvx.exe --from=a b")
	f.Add("docker run -i -e A image")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		command, args := words[0], words[1:]
		index, separator := Unpinned(command, args)
		if index < 0 {
			return
		}
		args[index] += separator + "1.2.3"
		if again, _ := Unpinned(command, args); again == index && !strings.Contains(args[index], "\n") {
			t.Errorf("%q is still not pinned", args[index])
		}
	})
}
