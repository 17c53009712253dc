package main

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// panel is one group of bars, on a linear scale of its own.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	name    string
	seconds float64
}

// The layout, in pixels.
const (
	chartWidth = 720
	margin     = 16
	barsLeft   = 170
	longestBar = 460
	rowHeight  = 24
)

// writeChart draws the panels on white, which reads on light and dark pages alike. With none it writes nothing.
func writeChart(path string, panels []panel) error {
	if len(panels) == 0 || path == "" {
		return nil
	}
	var body strings.Builder
	y := margin
	for _, p := range panels {
		y = p.draw(&body, y) + margin
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>The time of one tool call, by the way to the server</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%[3]s</svg>
`, chartWidth, y, body.String())
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "the chart is in", path)
	return os.WriteFile(path, []byte(svg), 0o644)
}

// draw begins at the height y and returns where it ended.
func (p panel) draw(to *strings.Builder, y int) int {
	const baseline = 16
	fmt.Fprintf(to, `<text x="%d" y="%d" font-size="15" font-weight="600">%s (shorter is better)</text>`+"\n", margin, y+baseline, html.EscapeString(p.title))
	y += rowHeight + 4
	bars := slices.SortedFunc(slices.Values(p.bars), func(a, b bar) int { return cmp.Compare(a.seconds, b.seconds) })
	for _, b := range bars {
		colour, weight := "#8c959f", "400"
		switch b.name {
		case companionName:
			colour, weight = "#0969da", "600"
		case directName, floorName:
			colour = "#d0d7de"
		}
		width := max(int(longestBar*b.seconds/bars[len(bars)-1].seconds), 1)
		fmt.Fprintf(to, `<g font-weight="%s" transform="translate(%d %d)"><text x="-8" y="%d" text-anchor="end">%s</text>`+
			`<rect y="3" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%s</text></g>`+"\n",
			weight, barsLeft, y, baseline, html.EscapeString(b.name), width, rowHeight-6, colour, width+8, baseline, duration(b.seconds))
		y += rowHeight
	}
	return y
}
