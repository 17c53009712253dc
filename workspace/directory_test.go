package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"mcp-companion/server/api"
)

type listing struct {
	Directory
	workspaces []api.Workspace
	err        error
}

func (l listing) Workspaces(context.Context) ([]api.Workspace, error) { return l.workspaces, l.err }

func TestIdentify(t *testing.T) {
	known := []api.Workspace{{ID: "1", Name: "Analytics"}, {ID: "2", Name: "1"}, {ID: "3", Name: "Twin"}, {ID: "4", Name: "twin"}, {ID: "5", Name: "Data Team"}}
	online, offline := listing{workspaces: known}, listing{err: errors.New("signed out")}
	for _, c := range []struct {
		directory   Directory
		given, want string
	}{
		{online, `1`, "{1 Analytics}"},
		{online, `"analytics"`, "{1 Analytics}"},
		{online, `" data team "`, "{5 Data Team}"},
		{online, `"twin"`, "{4 twin}"},
		{online, `"TWIN"`, `2 workspaces are named "TWIN"; link one by its id: 3, 4`},
		{online, `9007199254740993`, "{9007199254740993 }"},
		{online, `"Analytcs"`, `this account has no workspace named "Analytcs"`},
		{listing{workspaces: []api.Workspace{{ID: "eu"}}}, `"us"`, "{us }"},
		{offline, `7`, "{7 }"},
		{offline, `"Data Team"`, `the workspace named "Data Team" cannot be looked up, though linking by id still works: signed out`},
		{nil, `"5"`, "{5 Data Team}"},
		{nil, `"Data Team"`, "{5 Data Team}"},
		{nil, `"Analytics"`, "{Analytics }"},
		{nil, `"no such"`, `"no such" is not a workspace id`},
		{nil, `null`, "workspace is required"},
		{nil, ``, "workspace is required"},
	} {
		workspace, err := Identify(t.Context(), c.directory, known, []byte(c.given))
		got := fmt.Sprint(workspace)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.given, got, c.want)
		}
	}
}
