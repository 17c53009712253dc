import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { eventually } from '../window.mjs';

const isEnabled = (vscode) => vscode.extensions.getExtension('mcp-companion.mcp-companion') !== undefined;

export const firstRun = {
  async 'nothing starts in Restricted Mode'(window, machine) {
    machine.write('pipeline/.mcp-companion.json', { workspace: '7', name: '[Cloned](command:x)', engine: 'notes' });
    await window.open({ folder: machine.project });
    await window.dialog('trust the authors').getByRole('button', { name: /^No/ }).click();
    assert.equal(await eventually(() => window.api(isEnabled)), false);
    assert.equal(existsSync(machine.path('.mcp-companion')), false);
  },

  async 'a binding from a repository waits for Trust, and its text is no link'(window) {
    await window.execute('workbench.trust.manage');
    await window.page
      .locator('.workspace-trust-editor')
      .getByRole('button', { name: /^Trust/ })
      .first()
      .click();
    await window.statusBar('not trusted').waitFor();
    const toast = window.toast('Cloned');
    await toast.waitFor();
    assert.equal(await toast.locator('.notification-list-item-message a').count(), 0);
    await window.screenshot('untrusted');
    await window.press(toast, 'Trust');
    await window.statusBar(': attached').waitFor();
  },

  async 'unlinking is announced and leaves a view that says what to do'(window, machine) {
    await window.execute('workbench.view.extension.mcpCompanion');
    await window.palette('Unlink');
    await window.statusBar('MCP: not linked').waitFor();
    await window.toast(/not (linked|bound)/).waitFor();
    await window.page.locator('.part.sidebar').getByRole('button', { name: 'Link a Workspace', exact: true }).waitFor();
    assert.equal(existsSync(machine.path('pipeline/.mcp-companion.json')), false);
  },

  async 'linking from the status bar shows the workspace and one notification'(window, machine) {
    await window.statusBar('MCP: not linked').click();
    await window.choose('Link a Workspace');
    await window.choice('notes').waitFor();
    await window.screenshot('engines');
    await window.choose('notes');
    await window.choice('Cloned').waitFor();
    await window.choose('Enter an id');
    await window.type('The id of the workspace', '42');
    await window.type('A name to show', 'Analytics');
    await window.statusBar('Analytics: attached').waitFor();
    await window.toast('Analytics').waitFor();
    await window.row('write_note, ask').waitFor();
    await window.row('read_note, allow').waitFor();
    assert.equal(await window.toast('Analytics').count(), 1);
    assert.equal(JSON.parse(machine.read('pipeline/.mcp-companion.json')).workspace, '42');
  },
};
