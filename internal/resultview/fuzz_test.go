package resultview

import (
	"encoding/base64"
	"strings"
	"testing"
)

// An editor puts a part's type and data into a data: URL as they are.
func FuzzOf(f *testing.F) {
	f.Add(`{"content":[{"type":"text","text":"{\"a\":1}"},{"type":"image","data":"AAEC","mimeType":"image/PNG; x"}],"structuredContent":{"a":1}}`, uint8(9))
	f.Add(`{"isError":true,"content":[{"type":"resource","resource":{"blob":"AA==","mimeType":"audio/wav"}},{"type":"resource_link","uri":"a:é"}]}`, uint8(200))
	f.Fuzz(func(t *testing.T, result string, limit uint8) {
		text, media := 0, 0
		for _, part := range Of([]byte(result), Limits{Text: int(limit), Media: int(limit)}).Parts {
			text, media = text+len(part.Text), media+len(part.Data)
			if part.Data == "" {
				continue
			}
			data, err := base64.StdEncoding.Strict().DecodeString(part.Data)
			isMedia := strings.HasPrefix(part.MimeType, "image/") || strings.HasPrefix(part.MimeType, "audio/")
			if err != nil || len(data) != part.Bytes || !isMedia || strings.ContainsAny(part.MimeType+part.Data, ",;\"' \r\n") {
				t.Errorf("%+v: %v", part, err)
			}
		}
		if max(text, media) > int(limit) {
			t.Errorf("the view has %d bytes of text and %d of media, over %d", text, media, limit)
		}
	})
}
