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
		return factory.NewCall("inside", factory.NewIdent(callVariable), args[0], args[1]), nil
	}
	return []cel.EnvOption{
		cel.Variable(callVariable, cel.DynType),
		cel.Macros(cel.GlobalMacro("inside", 2, withCall)),
		cel.Function("inside", cel.Overload("inside_path_folder",
			[]*cel.Type{cel.DynType, cel.StringType, cel.StringType}, cel.BoolType, cel.FunctionBinding(inside))),
	}
}

func inside(args ...ref.Val) ref.Val {
	current, ok := args[0].(callValue)
	if !ok {
		return types.NewErr("inside() takes a path and a folder")
	}
	if current.call.Inside == nil {
		return types.NewErr("inside() cannot resolve paths here")
	}
	// CEL has checked the types against the overload.
	path, folder := string(args[1].(types.String)), string(args[2].(types.String))
	if folder != "" && !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~") {
		folder = current.call.Root + string(filepath.Separator) + folder
	}
	found, err := current.call.Inside(path, folder)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(found)
}
