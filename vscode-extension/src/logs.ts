import * as vscode from 'vscode';
import type { Companion } from './companion';
import { messageOf, visible } from './text';

/** One output channel, which follows the log of the server that was asked for last. */
export class ServerLog implements vscode.Disposable {
  private channel?: vscode.OutputChannel;
  private following?: vscode.CancellationTokenSource;

  constructor(private readonly companion: Companion) {}

  /** With no name, the host's own log. */
  async show(root: string, name?: string): Promise<void> {
    this.following?.cancel();
    const { token } = (this.following = new vscode.CancellationTokenSource());
    const first = await this.companion.request('instances/logs', { root, name }, token);
    const channel = (this.channel ??= vscode.window.createOutputChannel('MCP Companion Servers'));
    const heading = name ? `What ${name} writes to stderr` : 'The log of the host';
    channel.replace(visible(`${heading}, with secrets masked:\n${first.text}`));
    channel.show(true);

    const follow = async (after: number) => {
      for (;;) {
        const { text, next } = await this.companion.request('instances/logs', { root, name, after, wait: true }, token);
        if (token.isCancellationRequested) return;
        channel.append(visible(text));
        after = next;
      }
    };
    follow(first.next).catch((error: unknown) => {
      if (!token.isCancellationRequested) channel.appendLine(`No longer following: ${messageOf(error)}`);
    });
  }

  dispose(): void {
    this.following?.cancel();
    this.channel?.dispose();
  }
}
