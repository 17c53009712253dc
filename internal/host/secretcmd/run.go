package secretcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
)

// maxOutput is half of what Linux lets one variable hold.
const maxOutput = 64 << 10

// run returns what the command printed, once it has succeeded. Nothing that it started in its group outlives it.
func (c Command) run(ctx context.Context, limit time.Duration, masker *secret.Masker) (string, error) {
	program, err := c.Find(ctx)
	if err != nil {
		return "", err
	}
	stdout, stderr := proc.Head{Limit: maxOutput + 1}, proc.Head{Limit: maxOutput}
	process, err := proc.Start(proc.Spec{
		Path: program.Path, Args: slices.Concat(program.Args, c.Secret.Args), Dir: c.env.Home(), Env: program.Env(c.env),
		Stderr: &stderr, Grace: 100 * time.Millisecond,
	})
	if err != nil {
		return "", err
	}
	defer process.Stop()
	_ = process.Stdin.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	inTime := context.AfterFunc(ctx, process.Stop)
	_, _ = io.Copy(&stdout, process.Stdout)
	<-process.Done()

	name, said := c.Secret.Program(), excerpt(stderr.String(), stdout.String(), masker)
	switch exit, exited := errors.AsType[*proc.ExitError](process.Err()); {
	case !inTime():
		return "", fmt.Errorf(`%s did not finish within %v%s, and may be waiting for you; %s, or raise the secret's "timeout" in config.json`,
			name, limit, said, c.Secret.UnlockAdvice())
	case exited && exit.Code == 0:
		return stdout.String(), nil
	case wantsTerminal().MatchString(said):
		return "", fmt.Errorf("%s needs to ask you something, and the companion has no terminal%s; %s", name, said, c.Secret.UnlockAdvice())
	}
	return "", fmt.Errorf("%s failed with %w%s; check the secret in config.json. If %[1]s must ask you something, it has no terminal here: %[4]s",
		name, process.Err(), said, c.Secret.UnlockAdvice())
}

// wantsTerminal matches what gpg, ssh, sudo and shells say when they cannot prompt.
var wantsTerminal = lazyregexp.New(`(?i)inappropriate ioctl|no pinentry|/dev/tty|not a (tty|terminal)|terminal is required|no such device or address`)

// excerpt quotes the end of stderr, or returns "". A command that fails may have read the value already, so stdout is
// never shown, nor what stderr repeats of it.
func excerpt(stderr, stdout string, masker *secret.Masker) string {
	var printed secret.Masker
	printed.Add(stdout)
	text := masker.Mask(printed.Mask(stderr))
	text = strings.Join(strings.Fields(printable.Strip(secret.Replace(text, secret.InText(text)))), " ")
	const longest = 400
	if runes := []rune(text); len(runes) > longest {
		text = "…" + string(runes[len(runes)-longest:])
	}
	if text == "" {
		return ""
	}
	return " (it said: " + text + ")"
}

// valueIn takes the value from the command's output. Spaces count, but not the line ends after it.
func (c Command) valueIn(output string) (string, error) {
	name, value := c.Secret.Program(), strings.TrimRight(strings.TrimPrefix(output, "\uFEFF"), "\r\n")
	if first, _, more := strings.Cut(value, "\n"); more && c.Secret.FirstLine {
		if value = strings.TrimSuffix(first, "\r"); strings.HasPrefix(value, "-----BEGIN ") || value == "{" {
			return "", fmt.Errorf(`%s printed a key of several lines, of which only the first is taken; give the secret "firstLine": false in config.json`, name)
		}
	}
	switch {
	case len(output) > maxOutput:
		return "", fmt.Errorf("%s printed more than %d KiB; make it print the value alone", name, maxOutput>>10)
	case strings.TrimSpace(value) == "":
		return "", fmt.Errorf("%s printed no value; make it print the value on stdout", name)
	case strings.Contains(value, "\x00"):
		return "", fmt.Errorf("%s printed a NUL character, which no server can be given; make it print text in UTF-8", name)
	}
	return value, nil
}
