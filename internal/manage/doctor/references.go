package doctor

import (
	"fmt"
	"maps"
	"slices"

	"mcp-companion/internal/text/advice"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// CheckReferences warns of each value that refers to a secret in another tool's syntax. instance may be nil.
func CheckReferences(instance *registry.Instance) (found []api.Finding) {
	if instance == nil {
		return nil
	}
	masked := instance.Masked()
	flag, values := namedValues(instance)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if idefile.IsForeignReference(values[key].Reveal(), append([]string{masked.Command}, masked.Args...)) {
			finding := api.Finding{
				Check: instanceCheck, Severity: api.SeverityWarning,
				Message: fmt.Sprintf("%s: %s %s", instance.Name, key, idefile.ForeignReferenceAdvice),
			}
			found = append(found, withFix(finding, "give the reference with %s", advice.Command("edit", instance.Name, flag, key)))
		}
	}
	return found
}
