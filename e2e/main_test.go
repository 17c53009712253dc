package e2e

import (
	"testing"

	"mcp-companion/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
