#!/bin/sh
# Walks through the main job with the companion at $1, in a home and a project that are removed afterwards.
# It fails if a step does not end as it says, so it also checks an installed or unpacked binary.
set -eu

companion=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
export MCP_COMPANION_HOME="$scratch/home" MCP_COMPANION_KEYCHAIN=0
trap '"$companion" stop >/dev/null; cd /; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
mkdir -p "$scratch/sample/.git"
cd "$scratch/sample"

step() { printf '\n# %s\n' "$1"; }

# expect CODE TEXT ARG... runs the companion, with nobody there to ask, and checks its exit code and output.
expect() {
	wanted=$1 text=$2
	shift 2
	printf '$ mcp-companion'
	for word; do
		case $word in *[!A-Za-z0-9_./-]*) printf " '%s'" "$word" ;; *) printf ' %s' "$word" ;; esac
	done
	printf '\n'
	code=0
	output=$("$companion" "$@" </dev/null 2>&1) || code=$?
	printf '%s\n' "$output"
	case $code:$output in "$wanted":*"$text"*) return ;; esac
	echo "The demo expected exit code $wanted and the words \"$text\"." >&2
	exit 1
}

step "Bind the project to a workspace (a team or an environment). That starts its engine, a server pinned to it."
expect 0 attached link analytics --engine notes
expect 0 write_note tools

step "A read-only tool is allowed."
expect 0 analytics call notes list_notes

step "A write is denied, since there is no editor or terminal to ask."
expect 1 denied call notes write_note '{"name":"plan","content":"Ship on Friday"}'

step "Once you allow it, it goes through."
expect 0 Allowed allow notes write_note
expect 0 Saved call notes write_note '{"name":"plan","content":"Ship on Friday"}'

step "No other server may take the engine's name."
expect 1 "managed by workspace" add notes -- other-notes-server

step "A re-link moves the project to another workspace, with notes of its own."
expect 0 billing link billing
expect 0 "no notes" call notes list_notes

step "Another tool's config file has a server, with its password in plain text. Import it."
mkdir .cursor "$scratch/bin"
# The server is never started, so any program will do.
touch "$scratch/bin/db-mcp" && chmod +x "$scratch/bin/db-mcp"
PATH=$scratch/bin:$PATH
echo '{"mcpServers": {"db": {"command": "db-mcp", "env": {"DB_PASSWORD": "made-up-password"}}}}' | tee .cursor/mcp.json
expect 0 "1 added" import .cursor/mcp.json

step "The registry keeps the password encrypted, and never shows it."
expect 0 "DB_PASSWORD=••••••••" get db
