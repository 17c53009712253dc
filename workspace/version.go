package workspace

import (
	"strings"

	"github.com/Masterminds/semver/v3"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
)

var dottedNumbers = lazyregexp.New(`(\d+(?:\.\d+)+)(-?[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?`)

// findVersion returns the first token of output that is three dotted numbers, or nil. A suffix, as in
// 0.7.0-rc.1 and 0.7.0rc1, makes it a prerelease.
func findVersion(output string) *semver.Version {
	for _, token := range dottedNumbers().FindAllStringSubmatch(printable.Strip(output), -1) {
		numbers, suffix := token[1], strings.TrimPrefix(token[2], "-")
		release, err := semver.NewVersion(numbers)
		if err != nil || strings.Count(numbers, ".") != 2 {
			continue
		}
		// New takes the suffix as it is, where parsing would refuse one such as rc.01.
		return semver.New(release.Major(), release.Minor(), release.Patch(), suffix, "")
	}
	return nil
}
