import { homedir } from 'node:os';
import * as path from 'node:path';
import * as vscode from 'vscode';

export const SECTION = 'mcpCompanion';

export const BINARY = process.platform === 'win32' ? 'mcp-companion.exe' : 'mcp-companion';

export interface Settings {
  /** The binary to run: the user's own, else the one inside the extension. */
  binary: string;
  bundled: boolean;
  overlay: boolean;
  serve: boolean;
}

export function readSettings(context: vscode.ExtensionContext): Settings {
  const config = vscode.workspace.getConfiguration(SECTION);
  const own = config.get('path', '').trim();
  return {
    // A relative path starts at the home folder, never at a repository's.
    binary: own
      ? path.resolve(homedir(), own.replace(/^~[/\\]/, ''))
      : context.asAbsolutePath(path.join('bin', BINARY)),
    bundled: !own,
    overlay: config.get('overlay', true),
    serve: config.get<string>('mode') === 'serve',
  };
}

export function companionHome(): string {
  const chosen = process.env.MCP_COMPANION_HOME;
  return chosen ? path.resolve(chosen) : path.join(homedir(), '.mcp-companion');
}
