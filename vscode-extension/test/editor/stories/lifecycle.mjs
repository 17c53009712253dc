import assert from 'node:assert/strict';
import { addTracker, linkWarehouse } from '../fixtures.mjs';
import { eventually } from '../window.mjs';

const hostPid = async (machine) => JSON.parse(await machine.cli('status', '--json')).host.pid;

export const lifecycle = {
  async 'after a crash of the host the editor is back, and does not repeat the outcome'(window, machine) {
    await linkWarehouse(window, machine);
    await addTracker(window, machine);
    const crashed = await hostPid(machine);
    process.kill(crashed, 'SIGKILL');
    // Only an editor that is connected again can hear of this.
    await eventually(() => machine.cli('disable', 'tracker'));
    await window.row('tracker, disabled').waitFor();
    await window.statusBar('Analytics: attached').waitFor();
    assert.notEqual(await hostPid(machine), crashed);
    assert.equal(await window.toast('Analytics').count(), 0);

    const agent = await machine.agent('terminal-agent');
    const call = agent.call('warehouse__create_table', {
      query: 'create table daily_revenue (day date, total numeric)',
    });
    await window.toast('create_table').waitFor();
    await window.press(window.toast('create_table'), 'Allow once');
    assert.match((await call).content[0].text, /ran create_table/);

    const second = await hostPid(machine);
    await window.palette('Restart the Background Host');
    await window.press(window.dialog('background host'), 'Restart');
    await eventually(async () => assert.notEqual(await hostPid(machine), second));
    await window.statusBar('Analytics: attached').waitFor();
  },

  async 'serve mode shows no overlay, and still serves the instances'(window, machine) {
    await linkWarehouse(window, machine);
    await addTracker(window, machine);
    await window.configure('mode', 'serve');
    await window.statusBar('MCP: overlay off').waitFor();
    await window.row('Overlay off').waitFor();
    assert.equal(await window.row(/^warehouse, /).count(), 0);
    await eventually(async () => assert.doesNotMatch(String(await window.agentTools()), /run_query/));
    assert.match(await window.agentCall('_search_issues', { query: 'x' }), /ran search_issues/);
    assert.equal(await window.toast(/overlay/i).count(), 0);
    await window.screenshot('serve');
    await window.configure('mode');
    await window.statusBar('Analytics: attached').waitFor();
  },

  async 'the overlay can be turned off'(window, machine) {
    await linkWarehouse(window, machine);
    await window.configure('overlay', false);
    await window.statusBar('MCP: overlay off').waitFor();
    await window.configure('overlay');
    await window.statusBar('Analytics: attached').waitFor();
  },

  async 'a wrong binary path names the setting, and fixing it starts the companion'(window, machine) {
    await linkWarehouse(window, machine);
    await window.configure('path', '~/nowhere/mcp-companion');
    await window.toast('clear the setting mcpCompanion.path').waitFor();
    await window.statusBar('MCP: stopped').waitFor();
    await window.screenshot('stopped');
    await window.configure('path', '/bin/false');
    await window.toast('/bin/false did not answer').waitFor();
    await window.configure('path');
    await window.statusBar('Analytics: attached').waitFor();
  },

  async "each folder has its own workspace, and the agent's calls reach the right one"(window, machine) {
    await linkWarehouse(window, machine);
    const billing = machine.newProject('pipeline/billing');
    await machine.cli('link', '77', '--name', 'Billing', '--engine', 'warehouse', '-C', billing);
    const file = machine.write('pipeline/both.code-workspace', { folders: [{ path: '.' }] });
    await window.openWorkspace(file, () => machine.hasCachedWorkspace());
    await window.statusBar('Analytics: attached').waitFor();
    await window.execute('workbench.view.extension.mcpCompanion');
    await window.api(
      (vscode, folder) => vscode.workspace.updateWorkspaceFolders(1, 0, { uri: vscode.Uri.file(folder) }),
      billing,
    );
    await window.toast('billing: ').waitFor();
    await window.openFile(`${billing}/.mcp-companion.json`);
    await window.statusBar('Billing: attached').waitFor();

    const answers = await eventually(async () => {
      // This starts only the servers that VS Code knows by now, which may not yet include the second folder's.
      await window.agentTool('_run_query');
      const names = (await window.agentTools()).filter((name) => name.endsWith('_run_query'));
      assert.equal(names.length, 2);
      return Promise.all(names.map((name) => window.agentCall(name, { query: 'x' })));
    });
    assert.deepEqual(answers.map((answer) => answer.match(/--tenant (\d+)/)[1]).sort(), ['42', '77']);

    // A second folder of the same repository is no project of its own.
    machine.write('pipeline/docs/index.md', '');
    await window.api(
      (vscode, folder) => vscode.workspace.updateWorkspaceFolders(2, 0, { uri: vscode.Uri.file(folder) }),
      machine.path('pipeline/docs'),
    );
    await window.row('pipeline, one project for pipeline, docs').first().waitFor();
    await addTracker(window, machine, '--project', machine.project);
    await window.row(/^tracker, .*this project/).waitFor();
    await window.contextMenu(/^tracker, .*this project/, 'Disable Instance…');
    await window.picker.locator('.monaco-list-row.focused', { hasText: /In this project.*pipeline/ }).waitFor();
  },

  async 'every command of the manifest exists'(window) {
    const missing = await window.api(async (vscode) => {
      const known = await vscode.commands.getCommands();
      const { contributes } = vscode.extensions.getExtension('mcp-companion.mcp-companion').packageJSON;
      return contributes.commands.filter(({ command }) => !known.includes(command));
    });
    assert.deepEqual(missing, []);
  },

  async 'the walkthrough opens'(window) {
    // In a new profile, VS Code may show its own walkthrough the first time.
    await eventually(async () => {
      await window.execute('workbench.action.openWalkthrough', 'mcp-companion.mcp-companion#start');
      await window.page.getByText('Bring in your servers').first().waitFor({ timeout: 5000 });
    });
  },
};
