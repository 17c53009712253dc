package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/server/api"
)

func (a *app) openLogin(login api.LoginURL) {
	say := a.printf
	if a.json {
		say = a.warnf
	}
	say("To log in to %s, open this page:\n%s", login.Name, login.URL)
	// The address comes from a server, and the system's opener would run more than web pages.
	if !strings.HasPrefix(login.URL, "https://") && !strings.HasPrefix(login.URL, "http://") {
		return
	}
	if browser := browserCommand(login.URL); browser.Start() == nil {
		go func() { _ = browser.Wait() }()
	}
}

func browserCommand(url string) *exec.Cmd {
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		return exec.Command(browser, url)
	case runtime.GOOS == "darwin":
		return exec.Command("open", url)
	case runtime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	return exec.Command("xdg-open", url)
}

func (a *app) logout(cmd *cobra.Command, args []string) error {
	_, err := report(cmd.Context(), a, api.MethodInstancesLogout, nameParams(args), func(deleted api.Deleted) {
		if deleted.Existed {
			a.printf("Logged out of %s.", args[0])
		} else {
			a.printf("There was no login to %s.", args[0])
		}
	})
	return err
}
