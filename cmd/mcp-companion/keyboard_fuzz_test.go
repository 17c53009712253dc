package main

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/server/api"
)

// A call is answered only by a key that is offered and is pressed alone, once the call has been shown. In both inputs
// "|" separates the terminal's reads.
func FuzzKeys(f *testing.F) {
	f.Add("y|y", "\x1b[A|yes|a|c|y\r\n")
	f.Add("", "m|not| y|\x7f|\r|y")
	f.Add("\x03", "y")
	f.Add("", "m|\x1b|"+strings.Repeat("1", 300)+"|n")
	f.Fuzz(func(t *testing.T, ahead, pressed string) {
		synctest.Test(t, func(t *testing.T) {
			keys := &keyboard{screen: io.Discard, device: io.Discard, typed: make(chan []byte)}
			var taken []string
			answered, stopped := make(chan struct{}), make(chan struct{})
			press := func(reads string) {
				for read := range strings.SplitSeq(reads, "|") {
					select {
					case keys.typed <- []byte(read):
						taken = append(taken, strings.TrimRight(read, "\r\n"))
					case <-answered:
					}
				}
			}
			go func() {
				defer close(stopped)
				defer close(keys.typed)
				press(ahead)
				taken = []string{""}
				time.Sleep(time.Second)
				press(pressed)
			}()
			// The call has no id, so "view all" fails before it needs a host.
			call := api.Pending{View: &api.CallView{}, Question: &api.Question{Answers: []string{api.AnswerAllowOnce, api.AnswerDeny}}}
			params, err := new(app).askAbout(t.Context(), t.Context(), keys, call)
			close(answered)
			<-stopped

			last := taken[len(taken)-1]
			switch {
			case params.Answer == "" && (err != nil || last == "k"):
			case params.Answer == api.AnswerAllowOnce && last == "y" && params.Note == "":
			case params.Answer == api.AnswerDeny && (last == "n" || slices.Contains(taken, "m")):
			default:
				t.Errorf("the reads %q gave %+v, %v", taken, params, err)
			}
			if !strings.ContainsAny(ahead, "\x03\x04") && strings.HasPrefix(pressed, "y|") && params.Answer != api.AnswerAllowOnce {
				t.Errorf("y gave %+v, %v", params, err)
			}
		})
	})
}
