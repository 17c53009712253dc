// Package testkit drives the real binary as editors, agents and shells do, in a throwaway home.
//
//	box := testkit.New(t)
//	db := box.Server("db", testkit.Script{})
//	box.MustRun("add", "db", "--", db.Path)
//	agent := box.Agent(testkit.AgentOptions{})
//	got := agent.CallTool("db__echo", `{"n":1}`).Text()
//
// Every wait ends the test after Patience, and a failed test prints what each process said. Wherever a payload is
// taken as any, a string is JSON to send as it is and all else is encoded.
package testkit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Variables that steer the tests.
const (
	envBinary = "MCP_COMPANION_TEST_BINARY" // a companion that is already built
	envServer = "MCP_COMPANION_TEST_SERVER" // a test server that is already built
	envRace   = "MCP_COMPANION_TEST_RACE"   // 1 builds the companion with -race if the tests are
)

var (
	buildDir string
	builds   sync.Map
)

// Main runs a package's tests and removes what they built. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "mcp-companion-build"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Binary returns the path of the companion.
func Binary(t testing.TB) string {
	t.Helper()
	if prebuilt := os.Getenv(envBinary); prebuilt != "" {
		return prebuilt
	}
	info, _ := debug.ReadBuildInfo()
	if os.Getenv(envRace) == "1" && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build(t, "mcp-companion/cmd/mcp-companion", "-race")
	}
	return Build(t, "mcp-companion/cmd/mcp-companion")
}

// Build compiles a main package, once for each set of flags in the test process, and returns the program's path.
func Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("call testkit.Main from TestMain")
	}
	once, _ := builds.LoadOrStore(pkg+strings.Join(flags, " "), sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(buildDir, "")
		if err != nil {
			return "", err
		}
		program := filepath.Join(dir, executable(path.Base(pkg)))
		build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", program}, flags, []string{pkg})...)
		build.Dir = Repository()
		if !slices.Contains(flags, "-race") {
			// As the Makefile builds it, which also spares compiling every dependency once more.
			build.Args, build.Env = slices.Insert(build.Args, 2, "-trimpath"), append(os.Environ(), "CGO_ENABLED=0")
		}
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return program, nil
	}))
	program, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

var startDir, _ = os.Getwd()

// Repository returns the folder that holds go.mod.
func Repository() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return startDir
}

// Need returns the path of a third-party program, from MCP_COMPANION_TEST_<NAME>, e2e/thirdparty or PATH. Without
// the program the test is skipped, or fails where CI is true.
func Need(t testing.TB, program string) string {
	t.Helper()
	variable := "MCP_COMPANION_TEST_" + strings.ToUpper(strings.ReplaceAll(program, "-", "_"))
	pinned := filepath.Join(Repository(), "e2e", "thirdparty", "node_modules", ".bin", program)
	for _, candidate := range []string{os.Getenv(variable), pinned, program} {
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	Unavailable(t, fmt.Sprintf("%s is missing: install it (make test-tools brings the MCP programs) or set %s", program, variable))
	return ""
}

// Unavailable skips a test that lacks something, or fails it where CI is true.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// JSON encodes a payload.
func JSON(payload any) string {
	switch raw := payload.(type) {
	case string:
		return raw
	case json.RawMessage:
		return string(raw)
	}
	encoded, err := json.Marshal(payload)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// Decode reads JSON into a T, or ends the test.
func Decode[T any, Text ~string | ~[]byte](t testing.TB, encoded Text) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		t.Fatalf("decoding %T: %v\n%.2000s", value, err, encoded)
	}
	return value
}

// Contains fails the test unless text holds every part.
func Contains[Text ~string | ~[]byte](t testing.TB, text Text, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("missing %q in:\n%.4000s", part, text)
		}
	}
}

// Lacks fails the test if text holds any of the parts.
func Lacks[Text ~string | ~[]byte](t testing.TB, text Text, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(string(text), part) {
			t.Errorf("unwanted %q in:\n%.4000s", part, text)
		}
	}
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
