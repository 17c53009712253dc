package callview

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

// compare returns every line of both texts, and a sentence if their line ends differ. With sentMasks, each line that
// has a mask counts as changed, since two masks may stand for different secrets.
func compare(before, after string, sentMasks bool) (diff []api.ViewLine, endsNote string) {
	before, wasCRLF := withoutCR(before)
	after, isCRLF := withoutCR(after)
	switch {
	case wasCRLF && !isCRLF && strings.Contains(after, "\n"):
		endsNote = "The line ends change from CRLF to LF."
	case isCRLF && !wasCRLF && strings.Contains(before, "\n"):
		endsNote = "The line ends change from LF to CRLF."
	case isCRLF && !wasCRLF:
		endsNote = "The new lines end in CRLF."
	}
	isOpen := func(text string) bool { return text != "" && !strings.HasSuffix(text, "\n") }
	// A missing last line end is worth a note only where the other side has one.
	markOpen := before != "" && after != "" && isOpen(before) != isOpen(after)
	split := func(text string) []string {
		if isOpen(text) && !markOpen {
			text += "\n"
		}
		return slices.Collect(strings.Lines(text))
	}
	old, now := split(before), split(after)
	add := func(kind api.LineKind, line string, oldNumber, newNumber int) {
		text, ended := strings.CutSuffix(line, "\n")
		if diff = append(diff, api.ViewLine{Kind: kind, Text: text, Old: oldNumber, New: newNumber}); !ended {
			diff = append(diff, api.ViewLine{Kind: api.LineNote, Text: "No line end after this line"})
		}
	}

	keys := slices.Clone(old)
	for i, line := range keys {
		if sentMasks && strings.Contains(line, api.Masked) {
			keys[i] = "\n" + line
		}
	}
	i, j := 0, 0
	end := lcs.Diff{Start: len(old), End: len(old), ReplStart: len(now), ReplEnd: len(now)}
	for _, change := range append(changes(keys, now), end) {
		for ; i < change.Start; i, j = i+1, j+1 {
			add("", old[i], i+1, j+1)
		}
		for ; i < change.End; i++ {
			add(api.LineRemoved, old[i], i+1, 0)
		}
		for ; j < change.ReplEnd; j++ {
			add(api.LineAdded, now[j], 0, j+1)
		}
	}
	return diff, endsNote
}

// changes returns the replacements in order. The library stops after 100 differences and leaves the middle as one
// replacement, so a large one is compared again.
func changes(old, now []string) []lcs.Diff {
	const searchedFully, maxLinesRead = 100, 1 << 20
	all := []lcs.Diff{{End: len(old), ReplEnd: len(now)}}
	for i, read := 0, 0; i < len(all) && read < maxLinesRead; {
		outer := all[i]
		size := outer.End - outer.Start + outer.ReplEnd - outer.ReplStart
		if read > 0 && size < searchedFully {
			i++
			continue
		}
		read += size
		inner := lcs.DiffLines(old[outer.Start:outer.End], now[outer.ReplStart:outer.ReplEnd])
		for k, d := range inner {
			inner[k] = lcs.Diff{Start: outer.Start + d.Start, End: outer.Start + d.End, ReplStart: outer.ReplStart + d.ReplStart, ReplEnd: outer.ReplStart + d.ReplEnd}
		}
		if all = slices.Replace(all, i, i+1, inner...); len(inner) == 1 && inner[0] == outer {
			i++
		}
	}
	return all
}

// fold replaces the unchanged lines that are far from any change by a note.
func fold(diff []api.ViewLine) (shown []api.ViewLine, folded bool) {
	for start := 0; start < len(diff); {
		end := start
		for end < len(diff) && diff[end].Kind == "" {
			end++
		}
		from, to := start+contextLines, end-contextLines
		if start == 0 {
			from = 0
		}
		if end == len(diff) {
			to = end
		}
		// The note takes a line itself.
		if to-from > 1 {
			shown = append(append(shown, diff[start:from]...), api.ViewLine{Kind: api.LineNote, Text: english.Count(to-from, "unchanged line")})
			start, folded = to, true
		}
		next := min(end+1, len(diff))
		shown, start = append(shown, diff[start:next]...), next
	}
	return shown, folded
}
