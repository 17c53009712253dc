//go:build stress && linux

package e2e

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

// mixedSubject finds what a question is about: a call's token, or the address of a connection.
var mixedSubject = regexp.MustCompile(`token-\w+-\d+-|localhost:\d+`)

// mixedInbox is a user who answers the questions of all projects, at `mcp-companion approve` and in an editor.
type mixedInbox struct {
	load     *mixedLoad
	terminal *terminalRun
	editor   *testkit.Editor

	mu sync.Mutex
	// taken has the answers that the host has confirmed, by subject: true for one that allows.
	taken map[string][]bool
}

func startMixedInbox(m *mixedLoad) *mixedInbox {
	in := &mixedInbox{load: m, terminal: terminalOpen(m.t, m.box, "approve"), taken: map[string][]bool{}}
	in.editor = approvalEditor(m.box, testkit.EditorOptions{Init: api.InitializationOptions{Approvals: api.ApprovalsInbox}})
	in.editor.Handle("window/showMessageRequest", in.answerMost)
	screen := bufio.NewScanner(in.terminal.keyboard)
	if !screen.Scan() || !strings.Contains(screen.Text(), "Waiting for calls") {
		m.t.Fatalf("the inbox shows %q", screen.Text())
	}
	m.t.Cleanup(func() { _, _ = in.terminal.keyboard.WriteString("q") })
	go in.answerOnTerminal(screen)
	return in
}

// answerOnTerminal goes by the screen for what was answered, since a key may land on a later call than it was meant for.
func (in *mixedInbox) answerOnTerminal(screen *bufio.Scanner) {
	var id int
	var subject string
	for screen.Scan() {
		switch line := strings.TrimSpace(screen.Text()); {
		case strings.Contains(line, " wants to "):
			_, _ = fmt.Sscanf(line, "Call %d:", &id)
			subject = mixedSubject.FindString(line)
		case strings.Contains(line, "[n] deny"):
			key, allow := "n", in.wantsToAllow(subject)
			if allow {
				key = "y"
			}
			_, _ = in.terminal.keyboard.WriteString(key)
			// The opposite answer comes at the same moment, and only one may count.
			if strings.HasPrefix(subject, "token") {
				in.answerInEditor(id, subject, !allow)
			}
		case strings.HasPrefix(line, "Allow"), strings.HasPrefix(line, "Den"):
			in.record(subject, strings.HasPrefix(line, "Allow"))
		case subject == "":
			subject = mixedSubject.FindString(line)
		}
	}
}

func (in *mixedInbox) wantsToAllow(subject string) bool {
	if strings.HasPrefix(subject, "localhost") {
		return subject == in.load.allowed.address
	}
	return crc32.ChecksumIEEE([]byte(subject))%2 == 0
}

// answerMost answers nine of ten questions at once, since the terminal takes no more than two or three a second.
func (in *mixedInbox) answerMost(request testkit.Message) any {
	prompt := testkit.Decode[struct {
		Message string
		Pending int
	}](in.load.t, request.Params)
	if subject := mixedSubject.FindString(prompt.Message); prompt.Pending%10 != 0 {
		in.answerInEditor(prompt.Pending, subject, in.wantsToAllow(subject))
	}
	// An error, unlike a dismissal, leaves the call to the others who were asked.
	return &testkit.Error{Code: -32800, Message: "not answered here"}
}

func (in *mixedInbox) answerInEditor(id int, subject string, allow bool) {
	answer := api.AnswerDeny
	if allow {
		answer = api.AnswerAllowOnce
	}
	if in.editor.Request(api.MethodGateAnswer, api.AnswerParams{ID: id, Answer: answer}).OK() {
		in.record(subject, allow)
	}
}

func (in *mixedInbox) record(subject string, allow bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.taken[subject] = append(in.taken[subject], allow)
}

func (in *mixedInbox) answers(subject string) []bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.taken[subject])
}

// allowed waits for the first answer, since a call can end before the screen says how it was answered.
func (in *mixedInbox) allowed(subject string) bool {
	testkit.Eventually(in.load.t, "the answer that let "+subject+" through", func() bool { return len(in.answers(subject)) > 0 })
	return slices.Contains(in.answers(subject), true)
}
