import * as vscode from 'vscode';
import { visible } from './text';

const SCHEME = 'mcp-companion';

/** Read-only editors for arguments, results and definitions. They live in memory and never touch the disk. */
export class Documents implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private serial = 0;

  private readonly registration = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? 'This text is no longer available.',
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.texts.delete(uri.toString())),
  );

  /** The extension of `name` selects the language. */
  add(name: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: name.replace(/[^\w .#-]/g, '_'),
      query: String(++this.serial),
    });
    this.texts.set(uri.toString(), visible(text));
    return uri;
  }

  async show(name: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.add(name, text), { preview: true });
  }

  dispose(): void {
    this.registration.dispose();
  }
}
