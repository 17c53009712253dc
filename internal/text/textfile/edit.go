package textfile

import (
	"cmp"
	"slices"
)

// Edit replaces the text between two offsets.
type Edit struct {
	Start, End int
	Text       string
}

// Merge sorts edits and joins those that touch or overlap. Insertions at one place keep their order.
func Merge(edits []Edit) []Edit {
	sorted := slices.Clone(edits)
	slices.SortStableFunc(sorted, func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })
	var merged []Edit
	for _, edit := range sorted {
		if last := len(merged) - 1; last >= 0 && edit.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, edit.End)
			merged[last].Text += edit.Text
			continue
		}
		merged = append(merged, edit)
	}
	return merged
}

// Apply returns the bytes of the file after the edits, in its own encoding.
func (f *File) Apply(edits []Edit) []byte {
	text := make([]byte, 0, len(f.Text))
	done := 0
	for _, edit := range Merge(edits) {
		text = append(append(text, f.Text[done:edit.Start]...), edit.Text...)
		done = edit.End
	}
	return f.Encode(append(text, f.Text[done:]...))
}

// Reverse returns the edits that take back edits, which must be in the order that Merge gives.
func (f *File) Reverse(edits []Edit) (reverse []Edit) {
	shift := 0
	for _, edit := range edits {
		old := string(f.Text[edit.Start:edit.End])
		reverse = append(reverse, Edit{Start: edit.Start + shift, End: edit.Start + shift + len(edit.Text), Text: old})
		shift += len(edit.Text) - len(old)
	}
	return reverse
}
