package glob

import (
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	for name, other := range map[string]string{"*": "any", "a?": "ab", "v[0-9]": "v7", "[!a]": "b", `a\b`: "ab"} {
		if pattern, err := Compile(Escape(name)); err != nil || !pattern.Match(name) || pattern.Match(other) {
			t.Errorf("%s must match %s and not %s: %v", Escape(name), name, other, err)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "any", true},
		{"*", "a/b", true},
		{"get", "get_all", false},
		{"get", "Get", false},
		{"get*", "get", true},
		{"*_file", "fs/read_file", true},
		{"*_file", "read\n_file", true},
		{"a?c", "a/c", true},
		{"a?c", "aéc", true},
		{"a/*x", "a/b/x", true},
		{"v[0-9]", "v7", true},
		{"v[!0-9]", "v7", false},
		{"v[!0-9]", "vx", true},
		{`a\*`, "ab", false},
		{`a\[!`, "a[!", true},
		{`a\\[!b]`, `a\c`, true},
		{`a\\[!b]`, `a\b`, false},
		{"a[1]", "a[1]", true},
	} {
		pattern, err := Compile(test.pattern)
		if got := pattern.Match(test.name); got != test.want || err != nil {
			t.Errorf("%q on %q: %v, %v", test.pattern, test.name, got, err)
		}
	}
}

func TestMalformedPatternMatchesOnlyItself(t *testing.T) {
	for _, text := range []string{"*[", `a\`, "a*b[]"} {
		if pattern, err := Compile(text); err == nil || !pattern.Match(text) || pattern.Match("a"+text) {
			t.Errorf("%q: error %v", text, err)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a/[!b]*", "a/c")
	f.Fuzz(func(t *testing.T, text, name string) {
		pattern, _ := Compile(text)
		if !pattern.Match(text) || pattern.Match(name) && !strings.HasPrefix(name, pattern.Prefix()) {
			t.Errorf("%q with the prefix %q on %q", text, pattern.Prefix(), name)
		}
	})
}
