package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

var samples = []string{
	``, ` `, `{}`, `[]`, ` { "a" : [ 1 , {"b":null} ] , "c" : "d" } `, `{"a":1,"a":2}`, `{"\u0061":"\ud800"}`, "{\"\xff\":\"\xfe\"}",
	`{"a":1,}`, `{"a"}`, `{a:1}`, `{"a":1}x`, `{"a":1}{}`, `[1,]`, `[,]`, `[1 2]`, `[}`, `{]`, "{}\x00", "\x00",
	`"text"`, `null`, `tru`, `true`, `false`, `nul1`, `0`, `-`, `-0`, `01`, `1.`, `.1`, `1e`, `1e+-1`, `-1.50E+3`, `9007199254740993`,
	`["\"\\\/\b\f\n\r\t\u00e9\uABCD"]`, `["\x"]`, `["\u12g4"]`, `["\u12`, `["\`, `["open`, "[\"a\tb\"]", "[\"a long line with a break\n in it\"]",
	`["twenty-four plain bytes ! # [ ] é and then \" an escape"]`,
}

// agreeWithStandard holds the parsers to encoding/json: the same verdict and the same values.
func agreeWithStandard(t *testing.T, data []byte) {
	t.Helper()
	valid := json.Valid(data)
	trimmed := bytes.TrimSpace(data)

	object, err := ParseObject(data)
	if got := err == nil || errors.Is(err, ErrNotObject); got != valid || (err == nil) != (valid && trimmed[0] == '{') {
		t.Fatalf("ParseObject(%q): %v, but valid is %v", data, err, valid)
	}
	if err == nil {
		var want map[string]json.RawMessage
		if err := json.Unmarshal(data, &want); err != nil {
			t.Fatal(err)
		}
		for name, value := range want {
			if !strings.ContainsRune(name, '\uFFFD') && !bytes.Equal(object.Get(name), value) {
				t.Fatalf("member %q of %q = %s, want %s", name, data, object.Get(name), value)
			}
		}
		if !json.Valid(object.Bytes()) {
			t.Fatalf("%q encodes as %q", data, object.Bytes())
		}
	}

	nested, nestedErr := ParseNested(data)
	outer, inner := nested.Outer, nested.Inner
	if !reflect.DeepEqual(outer, object) || !reflect.DeepEqual(nestedErr, err) || len(inner) != len(outer) {
		t.Fatalf("ParseNested(%q) = %q, %v, but ParseObject gives %q, %v", data, outer, nestedErr, object, err)
	}
	for i, member := range outer {
		if want, _ := ParseObject(member.Value); !reflect.DeepEqual(inner[i], want) {
			t.Fatalf("member %q of %q is split as %q, want %q", member.Name, data, inner[i], want)
		}
	}

	items, err := ParseArray(data)
	if (err == nil) != (valid && trimmed[0] == '[') {
		t.Fatalf("ParseArray(%q): %v, but valid is %v", data, err, valid)
	}
	if err == nil {
		var want []json.RawMessage
		if err := json.Unmarshal(data, &want); err != nil || !bytes.Equal(Array(items), Array(want)) {
			t.Fatalf("ParseArray(%q) = %s, want %s (%v)", data, items, want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a":{"b":{"c":1},"d":[{"e":2}]},"f":[{"g":3}],"h":{},"i":{"j":4}}`))
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(agreeWithStandard)
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for place := range 17 {
		for c := range 256 {
			data := []byte(`["` + strings.Repeat("é#", 6) + `"]`)
			data[2+place] = byte(c)
			agreeWithStandard(t, data)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := ParseArray(nested(MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := ParseArray(nested(MaxDepth + 1)); !errors.Is(err, errTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func BenchmarkParseObject(b *testing.B) {
	row := `{"id":123456,"name":"a short name","ok":true},`
	for name, data := range map[string]string{
		"call":       `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"echo","arguments":{"text":"hello"}}}`,
		"text":       `{"id":7,"result":{"content":[{"type":"text","text":"` + strings.Repeat("0123456789abcdef", 1<<16) + `"}]}}`,
		"structured": `{"id":7,"result":{"structuredContent":[` + strings.Repeat(row, 1<<20/len(row)) + `null]}}`,
	} {
		b.Run(name, func(b *testing.B) {
			input := []byte(data)
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ParseObject(input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
