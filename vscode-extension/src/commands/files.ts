import { homedir } from 'node:os';
import * as path from 'node:path';
import * as vscode from 'vscode';
import type { ImportReport } from '../api';
import { connectionPreview, importPreview, importResult } from '../importText';
import type { Project } from '../project';
import { count, joined } from '../text';
import { confirm, input, notify, pick, withProgress } from '../ui';
import { chooseProject, given } from './choose';
import type { Commands, Services } from './services';

const OFFERED = 'importOffered';
const MOVE = 'Import and remove from the files';
const COPY = 'Import and leave the files';
const CANCEL = 'Cancel';

/** Other tools' config files: importing their entries, and connecting those tools. */
export function fileCommands({ context, companion, projects, documents }: Services): Commands {
  let offered = context.globalState.get(OFFERED, false);
  projects.onChange(() => {
    const project = projects.all.find((candidate) => importable(candidate) > 0);
    if (offered || !project) return;
    offered = true;
    void context.globalState.update(OFFERED, true);
    const found = `Found ${count(importable(project), 'MCP server')} in config files.`;
    notify('info', `${found} Once imported, their secrets are encrypted and their calls pass the gate.`, {
      'Review Import': () => vscode.commands.executeCommand('mcpCompanion.import', { project }),
    });
  });

  const connect = async (root: string, client: string, name: string) => {
    const plan = await companion.request('files/connect', { root, client, dryRun: true });
    if (!plan.changed) {
      notify('info', joined(' ', `${name} needs no change.`, ...(plan.notes ?? [])));
      return;
    }
    if ((await documents.ask(`Connect ${name}`, connectionPreview(plan, shortPath), ['Connect', CANCEL])) !== 'Connect')
      return;
    await companion.request('files/connect', { root, client, digest: plan.digest });
    notify('info', `${name} is connected. It gets the companion's tools when it next starts.`);
  };

  const announce = ({ root, clients }: Project, report: ImportReport) => {
    const entries = report.entries ?? [];
    const added = entries.filter(({ result }) => result === 'added').length;
    const moved = entries.filter((entry) => entry.moved).length;
    const left = entries.filter(
      ({ result, kept }) => Boolean(kept) || result === 'conflict' || result === 'skipped',
    ).length;
    const actions: Record<string, () => unknown> = {
      Details: () => documents.show('Import result.txt', importResult(report, shortPath)),
    };
    const client = clients.find(({ id }) => report.unconnected?.includes(id));
    if (client) actions[`Connect ${client.name}`] = () => connect(root, client.id, client.name);
    const parts = [
      `Imported ${count(added, 'server')}`,
      moved > 0 && `${moved} removed from config files`,
      left > 0 && `${left} left there`,
    ];
    notify(left > 0 ? 'warning' : 'info', `${joined('; ', ...parts)}.`, actions);
  };

  return {
    import: async (target) => {
      const project = await chooseProject(projects, target);
      const only = target.entry && { files: [target.entry.at.file], keys: [target.entry.key] };
      const scope = { root: project.root, project: true, ...only };
      const plan = await companion.request('files/import', { ...scope, move: true, dryRun: true });
      if (!plan.entries?.length && !plan.problems?.length) {
        notify('info', "No MCP servers were found in other tools' config files.");
        return;
      }
      const answer = await documents.ask('Import', importPreview(plan, shortPath), [MOVE, COPY, CANCEL]);
      if (answer !== MOVE && answer !== COPY) return;
      const move = answer === MOVE;
      const params = {
        ...scope,
        move,
        digest: plan.digest,
        inputs: await askInputs(plan),
        tracked: move ? await askTracked(plan) : [],
      };
      announce(project, await withProgress('Importing…', (token) => companion.request('files/import', params, token)));
    },

    connect: async (target) => {
      const { root, clients } = await chooseProject(projects, target);
      const choices = [...clients]
        .sort((a, b) => Number(b.found) - Number(a.found))
        .map((value) => ({
          value,
          label: value.name,
          description: value.connected ? 'connected' : value.found ? 'found' : undefined,
        }));
      const { id, name } = given(
        await pick('Connect Another Agent', "Choose the tool that should get the companion's servers", choices),
      );
      await connect(root, id, name);
    },

    openEntry: async ({ entry }) => {
      if (!entry) return;
      const at = new vscode.Position((entry.at.line ?? 1) - 1, (entry.at.column ?? 1) - 1);
      await vscode.window.showTextDocument(vscode.Uri.file(entry.at.file), { selection: new vscode.Range(at, at) });
    },
  };
}

function importable({ entries }: Project): number {
  return entries.filter(({ result }) => result === 'added').length;
}

async function askInputs({ inputs = [] }: ImportReport): Promise<Record<string, string>> {
  const answers: [string, string][] = [];
  for (const { id, description, options } of inputs) {
    const prompt = description || id;
    const answer = options?.length
      ? await pick(
          'Import',
          prompt,
          options.map((value) => ({ value, label: value })),
        )
      : await input({
          title: 'Import',
          prompt: `${prompt} (stored encrypted; leave empty to skip its server)`,
          password: true,
        });
    if (given(answer)) answers.push([id, given(answer)]);
  }
  return Object.fromEntries(answers);
}

async function askTracked({ tracked = [] }: ImportReport): Promise<string[]> {
  const allowed: string[] = [];
  for (const file of tracked) {
    const detail =
      'Git tracks this file, so others may rely on its entries. With Cancel they are imported and the file stays as it is.';
    if (await confirm(`Remove the imported servers from ${shortPath(file)}?`, detail, 'Remove')) allowed.push(file);
  }
  return allowed;
}

function shortPath(file: string): string {
  const relative = vscode.workspace.asRelativePath(file);
  return relative.startsWith(homedir() + path.sep) ? `~${relative.slice(homedir().length)}` : relative;
}
