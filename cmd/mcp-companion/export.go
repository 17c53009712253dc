package main

import (
	"github.com/spf13/cobra"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

func exportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the registry as mcpServers JSON, masked",
		Long: `Print every instance as mcpServers JSON, with each secret masked.

On this machine the result imports again without loss. On another, import lists the secrets to enter.`,
		Example: "  mcp-companion export > servers.json",
		Args:    operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			export, err := fetch[api.Export](cmd.Context(), a, api.MethodFilesExport, api.Scope{})
			if err != nil {
				return err
			}
			return a.printJSON(encodeExport(export))
		},
	}
}

// encodeExport sorts the keys, so that two exports can be compared line by line.
func encodeExport(export api.Export) []byte {
	text, _ := rawjson.Indent(jsonc.Encode(export))
	return text
}
