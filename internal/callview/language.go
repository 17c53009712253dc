package callview

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
)

// extensions has the endings and names of files, by LSP's language identifier.
var extensions = map[string]string{
	"bat": "bat cmd", "c": "c h", "cpp": "cc cpp cxx hpp", "csharp": "cs", "css": "css", "diff": "diff patch", "dockerfile": "dockerfile",
	"go": "go", "graphql": "graphql gql", "html": "html htm", "ini": "ini env cfg", "java": "java", "javascript": "js mjs cjs",
	"javascriptreact": "jsx", "json": "json jsonc ipynb", "kotlin": "kt kts", "lua": "lua", "makefile": "makefile mk", "markdown": "md mdx",
	"php": "php", "powershell": "ps1", "python": "py pyi", "r": "r", "ruby": "rb", "rust": "rs", "scss": "scss", "shellscript": "sh bash zsh shell",
	"sql": "sql", "swift": "swift", "toml": "toml", "typescript": "ts mts cts", "typescriptreact": "tsx", "xml": "xml svg", "yaml": "yaml yml",
}

// languageNamed takes an identifier or an extension.
func languageNamed(name string) string {
	name = strings.ToLower(name)
	for language, endings := range extensions {
		if name == language || slices.Contains(strings.Fields(endings), name) {
			return language
		}
	}
	return ""
}

func languageOfFile(file string) string {
	name := path.Base(strings.ReplaceAll(file, `\`, "/"))
	return languageNamed(name[strings.LastIndexByte(name, '.')+1:])
}

var (
	sqlStart   = lazyregexp.New(`(?i)^\s*(select|insert|update|delete|create|alter|drop|truncate|with|grant|begin|explain)\s`)
	patchStart = lazyregexp.New(`^(diff --git |--- .*\n\+\+\+ |@@ -\d|\*\*\* Begin Patch)`)
)

// languageOf guesses from the arguments around a string, from its name and from how it starts.
func languageOf(v value, text string) string {
	start, _ := splitAfter(text, maxValue)
	_, mediaType, _ := strings.Cut(v.schema.text("contentMediaType"), "/")
	switch name := normalize(v.key); {
	case mediaType != "":
		return languageNamed(strings.TrimPrefix(mediaType, "x-"))
	case v.file != nil && slices.Contains(contentNames, name):
		return languageOfFile(v.file.path)
	case name == "code" || name == "script" || name == "source":
		return languageNamed(v.language)
	case name == "command" || name == "cmd":
		return cmp.Or(languageNamed(v.language), "shellscript")
	case name == "sql" || (name == "query" || name == "statement") && sqlStart().MatchString(start):
		return "sql"
	case name == "markdown" || name == "html" || name == "yaml":
		return name
	case patchStart().MatchString(start):
		return "diff"
	case hasLines(text) && strings.ContainsAny(text[:1], "{[") && json.Valid([]byte(text)):
		return "json"
	}
	return ""
}
