package rawjson

import "testing"

func TestTheFilterHasNamesAtAnyDepthAndNoValues(t *testing.T) {
	for text, want := range map[string]bool{
		`{"uri":1}`:                              true,
		`{"content":[{"resource":{"uri":"a"}}]}`: true,
		`{"content":[{"\u0075ri":"a"}]}`:         true,
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"uri"}],"isError":false}}`: false,
		`{"":"{\"uri\":1}"}`: false,
	} {
		if nested, err := ParseNested([]byte(text)); err != nil || nested.Names.MayHave("uri") != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
	if !NameFilter(0).MayHave("uri") {
		t.Error("a filter that knows nothing rules a name out")
	}
}
