package outdial

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"regexp"
	"testing"

	"mcp-companion/internal/text/hostlist"
)

// scriptedProxy is a connection that answers with a fixed text.
type scriptedProxy struct {
	net.Conn
	answer io.Reader
}

func (p scriptedProxy) Read(data []byte) (int, error) { return p.answer.Read(data) }
func (scriptedProxy) Write(data []byte) (int, error)  { return len(data), nil }

// A tunnel opens only on a 2xx, and all that follows the proxy's head is left for the server.
func FuzzProxyAnswer(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nhello\n\n"))
	f.Add([]byte("HTTP/1.0 407 No\nA: b\n\n"))
	head := regexp.MustCompile(`^HTTP/\S+ +2\d\d(?s:.*?)\n\r?\n`)
	target, _ := hostlist.Parse("example.com:443")
	f.Fuzz(func(t *testing.T, answer []byte) {
		unread := bytes.NewReader(answer)
		if openHTTP(scriptedProxy{answer: unread}, new(url.URL), target) != nil {
			return
		}
		if read := answer[:len(answer)-unread.Len()]; !bytes.Equal(read, head.Find(answer)) {
			t.Errorf("the tunnel is open after %q", read)
		}
	})
}
