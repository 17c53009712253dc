package gate

import (
	"path/filepath"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// callVariable cannot be written in a rule. CEL binds functions when it compiles, so a macro hands each use of
// inside() the current call as a first argument.
const callVariable = "@call"

// callValue carries a call through CEL, which sees a null.
type callValue struct {
	types.Null
	call *Call
}

func insideFunction() []cel.EnvOption {
	withCall := func(factory cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		if len(args) != 2 {
			return nil, &common.Error{Message: "write inside(path, folder)"}
		}
		return factory.NewCall("inside", factory.NewIdent(callVariable), args[0], args[1]), nil
	}
	return []cel.EnvOption{
		cel.Variable(callVariable, cel.DynType),
		cel.Macros(cel.GlobalVarArgMacro("inside", withCall)),
		cel.Function("inside", cel.Overload("inside_path_folder",
			[]*cel.Type{cel.DynType, cel.StringType, cel.StringType}, cel.BoolType, cel.FunctionBinding(inside))),
	}
}

func inside(args ...ref.Val) ref.Val {
	// The macro has put the call first, and CEL has checked the other types against the overload.
	current, path, folder := args[0].(callValue), string(args[1].(types.String)), string(args[2].(types.String))
	if current.call.Inside == nil {
		return types.NewErr("inside() cannot resolve paths here")
	}
	if folder != "" && !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~") {
		folder = current.call.Root + string(filepath.Separator) + folder
	}
	found, err := current.call.Inside(path, folder)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(found)
}
