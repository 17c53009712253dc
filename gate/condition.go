package gate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// costLimit bounds one evaluation, in CEL's units: about one for each operation or ten bytes of text.
const costLimit = 1_000_000

// environment is built on first use, as most policies have no `when`.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(append(insideFunction(),
		cel.Variable("args", object),
		cel.Variable("annotations", object),
		cel.Variable("instance", cel.StringType),
		cel.Variable("tool", cel.StringType),
		cel.Variable("workspace", cel.StringType),
		cel.Variable("root", cel.StringType),
		cel.Variable("client", cel.StringType),
		cel.Variable("searched", cel.BoolType),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(),
	)...)
})

// condition is a compiled `when`. One that is invalid fails at every call.
type condition struct {
	program        cel.Program
	invalid        error
	readsArguments bool
}

func compileCondition(text string) *condition {
	env, err := environment()
	if err != nil {
		return &condition{invalid: err}
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return &condition{invalid: firstIssue(issues)}
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return &condition{invalid: fmt.Errorf("it returns a %s; compare it with something, so that it returns true or false", result)}
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	compiled := &condition{program: program, invalid: err}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		compiled.readsArguments = compiled.readsArguments || reference.Name == "args"
	}
	return compiled
}

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.TrimSuffix(first.Message, " (in container '')")
	if column := first.Location.Column(); column >= 0 {
		message += fmt.Sprintf(" at character %d", column+1)
	}
	if strings.HasPrefix(message, "undeclared reference") {
		message += "; it can use args, instance, tool, annotations, workspace, root, client, searched and inside(path, folder)"
	}
	return errors.New(message)
}

func (c *condition) matches(vars *activation) (bool, error) {
	if c.invalid != nil {
		return false, c.invalid
	}
	vars.args.err = nil
	value, _, err := c.program.Eval(vars)
	// CEL's comparison of lists ignores an element that fails, so the document reports that itself.
	if err = cmp.Or(vars.args.err, err); err != nil {
		return false, err
	}
	matches, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it returned a %s, not true or false", value.Type().TypeName())
	}
	return bool(matches), nil
}
