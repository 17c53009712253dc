import assert from 'node:assert/strict';
import { linkWarehouse, TRACKER_TOOLS } from '../fixtures.mjs';
import { tool } from '../machine.mjs';
import { button, checkPage, findPage, screen } from '../pages.mjs';
import { programs } from '../programs.mjs';
import { eventually } from '../window.mjs';

const FILE = 'pipeline/.vscode/mcp.json';
const CURSOR = '.cursor/mcp.json';
const SECRET = 'canary-9876543210abcdef';

const keysOf = (machine, file) => Object.keys(JSON.parse(machine.read(file)).mcpServers);

async function quickFix(window, key, title) {
  // The page shows an editor before the extension host hears that it is the active one.
  await eventually(() =>
    window.api((vscode, text) => {
      const editor = vscode.window.activeTextEditor;
      const at = editor.document.positionAt(editor.document.getText().indexOf(text) + 2);
      editor.selection = new vscode.Selection(at, at);
    }, `"${key}"`),
  );
  const item = window.page.locator('.action-widget .monaco-list-row', { hasText: title });
  // The light bulb's own request cancels one that is under way.
  await eventually(async () => {
    await window.execute('editor.action.quickFix');
    await item.waitFor({ timeout: 5000 });
  });
  await window.screenshot(`quick fix ${title}`);
  const row = await item.boundingBox();
  // The menu ignores the pointer until it has moved.
  await window.page.mouse.move(row.x + 40, row.y + row.height / 2, { steps: 3 });
  await window.page.mouse.click(row.x + 40, row.y + row.height / 2);
}

export const configFiles = {
  async 'an override in mcp.json gets a squiggle, and the quick fix removes it'(window, machine) {
    await linkWarehouse(window, machine);
    const file = machine.write(FILE, { servers: { warehouse: { command: 'warehouse-mcp', args: ['--tenant', '5'] } } });
    await window.row(/^warehouse, VS Code · shadowed/).click();
    await window.page.locator('.squiggly-warning, .squiggly-error').first().waitFor({ state: 'attached' });
    await quickFix(window, 'warehouse', 'Remove');
    await window.editor('warehouse').waitFor({ state: 'hidden' });
    await window.execute('workbench.action.files.save');
    assert.deepEqual(JSON.parse(machine.read(file)), { servers: {} });
  },

  async 'the first run names the problem, and one page imports, connects and moves'(window, machine) {
    machine.server('bin/metrics-mcp', [tool('get_metric', 'Read a metric.', true)]);
    machine.write(CURSOR, {
      mcpServers: {
        everything: { command: process.execPath, args: [programs.everything], env: { GITHUB_TOKEN: SECRET } },
        files: { command: process.execPath, args: [programs.files, machine.project] },
      },
    });
    machine.write(FILE, {
      inputs: [{ id: 'team', type: 'promptString', description: 'Your team' }],
      servers: {
        metrics: { command: 'metrics-mcp', args: ['--live'], env: { API_TOKEN: SECRET, TEAM: '${input:team}' } },
      },
    });
    await window.row('3 servers found in 2 files').waitFor();
    await window.row('2 tokens in plain text').waitFor();
    await window.statusBar('MCP: 3 servers found').waitFor();
    await window.screenshot('first run');
    await window.press(window.toast(/servers found in .* in plain text/), 'Review and Import');

    const page = await screen(window, '3 servers found in 2 files, 2 tokens in plain text', 'found');
    await page.getByText('metrics-mcp --live').waitFor();
    assert.doesNotMatch(await page.content(), new RegExp(SECRET));
    await button(page, 'Import and Move').dblclick();

    await screen(window, 'A server needs a value', 'input');
    await page.getByLabel('Your team').fill('data-platform');
    await page.getByLabel('Your team').press('Enter');

    await screen(window, 'Connect Cursor', 'connect');
    await page.getByText(/Cursor gets \d\d tools/).waitFor();
    assert.ok(await page.getByRole('radio', { name: /^Cursor asks/ }).isChecked());
    await button(page, 'Connect').press('Enter');

    await screen(window, '3 servers moved, 2 tokens now encrypted', 'moved');
    assert.doesNotMatch(await page.locator('main').innerText(), /still in|mcp-companion \w/);
    assert.deepEqual(keysOf(machine, CURSOR), ['companion']);
    assert.doesNotMatch(machine.read(CURSOR) + machine.read(FILE), new RegExp(SECRET));
    assert.match(await window.agentCall('_get_metric', { query: 'x' }), new RegExp(`${SECRET.length} characters`));

    await page.getByText('A workspace is the team or customer').waitFor();
    await button(page, 'Link a Workspace…').click();
    await window.choice('notes').waitFor();
  },

  async 'the quick fix offers Replace and Keep Both, and asks for an input'(window, machine) {
    machine.server('bin/metrics-mcp', [tool('get_metric', 'Read a metric.', true)]);
    await machine.cli('add', 'metrics', '--', 'metrics-mcp', '--old');
    const file = machine.write(FILE, {
      inputs: [{ id: 'token', type: 'promptString', description: 'The metrics token', password: true }],
      servers: { metrics: { command: 'metrics-mcp', args: ['--new'], env: { API_TOKEN: '${input:token}' } } },
    });
    await window.row('metrics, VS Code · differs').click();
    await window.editor('metrics').waitFor();
    await eventually(async () => {
      const hovers = await window.api(async (vscode) => {
        const { document } = vscode.window.activeTextEditor;
        const at = document.positionAt(document.getText().indexOf('--new'));
        const found = await vscode.commands.executeCommand('vscode.executeHoverProvider', document.uri, at);
        return found.flatMap(({ contents }) => contents.map(({ value }) => value.replaceAll('&nbsp;', ' ')));
      });
      assert.match(String(hovers), /Not in MCP Companion: the instance metrics has another/);
    });
    await quickFix(window, 'metrics', 'Move');
    await window.dialog('has another').getByRole('button', { name: 'Replace' }).waitFor();
    await window.screenshot('conflict dialog');
    await window.press(window.dialog('has another'), 'Keep Both');
    await window.type('The metrics token', SECRET);
    await window.toast('metrics is now in MCP Companion').waitFor();
    await window.editor('--new').waitFor({ state: 'hidden' });
    await window.execute('workbench.action.files.save');
    assert.deepEqual(JSON.parse(machine.read(file)).servers, {});
    const answer = await machine.cli('call', 'metrics-2', 'get_metric', '{"query": "x"}');
    assert.match(answer, new RegExp(`--new.*${SECRET.length} characters`));
    assert.match(await machine.cli('get', 'metrics'), /--old/);
  },

  async 'connecting an agent goes on to move its servers, and what stays has its reason and a button'(window, machine) {
    const copy = machine.path('.mcp-companion/bin/mcp-companion');
    await window.palette("Install the 'mcp-companion' Command");
    await window.toast('New terminals').waitFor();
    await window.execute('notifications.clearAll');
    await window.api((vscode) => vscode.window.createTerminal().sendText('command -v mcp-companion > ~/found'));
    await eventually(() => assert.equal(machine.read('found').trim(), copy));

    // It has never started, so its tools are known only if connecting discovers them.
    machine.server('bin/tracker-mcp', TRACKER_TOOLS);
    await machine.cli('add', 'tracker', '--', 'tracker-mcp');
    machine.write('.claude.json', {
      mcpServers: {
        tracker: { command: 'tracker-mcp', args: ['--new'], env: { API_TOKEN: SECRET } },
        broken: { command: 'no-such-program' },
        'unwanted\u202e': { command: 'tracker-mcp', args: ['<b>x</b>'] },
      },
    });
    await window.palette('Connect Another Agent');
    await window.choose('Claude Code');
    const page = await screen(window, 'Connect Claude Code');
    await page.getByText(/Claude Code gets 2 tools \(about \d+ tokens/).waitFor();
    await page.getByRole('radio', { name: /^The companion asks/ }).check();
    await page.getByRole('checkbox', { name: /^Install hooks/ }).check();
    await page.getByText('search_issues').waitFor();
    await page.getByText('hook claude-code').first().waitFor();
    await checkPage(window, page, 'connect hooks');
    await button(page, 'Connect').click();

    await screen(window, '3 servers found in 1 file, 1 token in plain text');
    assert.match(machine.read('.claude.json'), /"--approvals",\s*"companion"/);
    assert.ok(machine.read('.claude.json').includes(copy));
    await page.getByText('tracker-mcp <b>x</b>').waitFor();
    await page.getByText('unwanted\\u202e', { exact: true }).waitFor();
    await page.getByRole('checkbox', { name: /unwanted/ }).uncheck();
    await button(page, 'Import and Move').click();
    await screen(window, 'Two servers have one name', 'conflict');
    await button(page, 'Replace').click();

    await screen(window, '1 server moved, 1 token now encrypted, 1 more imported', 'partly moved');
    assert.deepEqual(keysOf(machine, '.claude.json').sort(), ['broken', 'companion', 'unwanted\u202e']);
    assert.doesNotMatch(await machine.cli('list'), /unwanted/);
    await page.getByText('2 servers are still in their files').waitFor();
    assert.doesNotMatch(await page.locator('main').innerText(), /`mcp-companion/);
    await button(page, 'Edit Instance').click();
    await window.page.getByRole('tab', { name: /broken/ }).waitFor();
    const form = await findPage(window, 'instance');
    await form.getByRole('textbox', { name: 'Command' }).fill('tracker-mcp --mended');
    await button(form, 'Save').click();
    await form.getByText('It works').waitFor();

    await window.execute('workbench.action.closeAllEditors');
    await window.palette('Connect Another Agent');
    await window.choose('Claude Code');
    await button(await screen(window, 'Claude Code needs no change'), 'Continue').click();
    const again = await screen(window, '2 servers found in 1 file');
    await again.getByRole('checkbox', { name: /unwanted/ }).uncheck();
    await button(again, 'Import and Move').click();
    await button(await screen(window, 'Two servers have one name'), 'Keep the Instance').click();
    await screen(window, '1 server moved');
    assert.deepEqual(keysOf(machine, '.claude.json').sort(), ['companion', 'unwanted\u202e']);
  },

  async 'a checkup recovers a damaged registry, and a suggested command is a button'(window, machine) {
    await window.palette('Import Servers from Other Tools');
    await button(await screen(window, 'No MCP servers', 'nothing found'), 'Done').click();

    await machine.cli('add', 'first', '--', 'no-such-program');
    await machine.cli('add', 'second', '--', 'no-such-program', '2');
    machine.write(FILE, { servers: { metrics: { command: 'sh', env: { API_TOKEN: SECRET } } } });
    machine.write('.mcp-companion/registry.db', 'not a registry');
    await window.palette('Check for Problems');
    const page = await screen(window, /problems? found/, 'checkup');
    assert.doesNotMatch(await page.locator('main').innerText(), /`mcp-companion/);
    await button(page, 'Recover the Registry').click();
    await button(page, 'Recover the Registry').waitFor({ state: 'detached' });
    await page.getByText('first cannot start').waitFor();
    await button(page, 'Import Servers from Other Tools').click();
    await eventually(async () => {
      const heading = (await findPage(window, 'setup')).getByRole('heading', { level: 1 });
      assert.match(await heading.innerText(), /^1 server found in 1 file/);
    });
  },

  async 'servers go back to an agent, which is then disconnected, and an uninstall finishes in the page'(
    window,
    machine,
  ) {
    await machine.cli('add', 'tracker', '--env', `TOKEN=${SECRET}`, '--', 'tracker-mcp');
    await machine.cli('connect', 'cursor', '--yes');
    await window.palette('Move Servers Back to an Agent');
    await window.choose('Cursor');
    await button(await screen(window, 'Move servers back to Cursor', 'eject'), 'Move Them Back').click();
    await button(await screen(window, '1 file of Cursor changed', 'ejected'), 'Disconnect Cursor').click();
    await button(await screen(window, 'Disconnect Cursor', 'disconnect'), 'Disconnect').click();
    await window.toast('Cursor is disconnected').waitFor();
    assert.deepEqual(keysOf(machine, CURSOR), ['tracker']);
    assert.match(machine.read(CURSOR), new RegExp(SECRET));

    machine.write(CURSOR, { mcpServers: {} });
    await machine.cli('connect', 'cursor', '--yes');
    await window.palette('Move Servers Back and Uninstall');
    await button(await screen(window, 'Move servers back and uninstall'), 'Move Them Back and Disconnect').click();
    await button(await screen(window, 'Delete ~/.mcp-companion?'), 'Delete It').click();
    const stopped = await screen(window, 'MCP Companion is stopped', 'uninstalled');
    assert.throws(() => machine.read('.mcp-companion/registry.db'), /ENOENT/);
    await button(stopped, 'Start It Again').click();
    assert.deepEqual(keysOf(machine, CURSOR), ['tracker']);
    assert.deepEqual(Object.keys(JSON.parse(machine.read('.config/Code/User/mcp.json')).servers), ['tracker']);
    await window.row(/^tracker, Cursor/).waitFor();
  },
};
