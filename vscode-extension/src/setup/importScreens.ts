// What the user reads before, during and after an import.
import { inEditorWords, suggestionsFor } from '../advice';
import type { FileEntry, ImportQuestion, ImportReport } from '../api';
import { launchLine } from '../commandLine';
import type { Field, Item, Screen, Section } from '../messages/setup';
import { WORKSPACE_EXPLAINED } from '../project';
import { sandboxLines } from '../sandbox';
import { count, joined, oneLine, sentence } from '../text';
import { changesSection } from './connectScreens';
import { canImport, foundSummary, tokensFound, tokensOf } from './found';
import { clientName, editButton, groupBy, linesOf, linesSection, type Names, problemSection } from './parts';

export const MOVE = 'Import and Move';
export const FINISH_MOVE = 'Finish the Move';
export const COPY = 'Import Only';
export const USE_VALUE = 'Continue';
export const DONE = 'Done';
const LEAVE = 'Leave It There';

const PURPOSE =
  'MCP Companion keeps your MCP servers in one place with their tokens encrypted, serves them to all your agents, and lets you decide what each may do.';

const ADD = { title: 'Add an Instance…', command: 'mcpCompanion.add' };
const CONNECT = { title: 'Connect Another Agent…', command: 'mcpCompanion.connect' };

/** The companion's own entry is no server of the user's. */
export function serversOf({ entries }: ImportReport): FileEntry[] {
  return (entries ?? []).filter(({ companion }) => !companion);
}

/** The name of an entry's checkbox. */
export function fieldOf({ at, key }: FileEntry): string {
  return JSON.stringify([at.file, key]);
}

export function foundScreen(preview: ImportReport, names: Names): Screen {
  const entries = serversOf(preview);
  const importable = entries.filter(canImport);
  const imported = importable.every(({ stored }) => stored);
  return {
    title: foundSummary(entries),
    lead: imported
      ? 'What can be imported is in MCP Companion already. Until the entries leave these files, your agents still start them outside the gate.'
      : `${PURPOSE} An entry leaves its file only once it works from there.`,
    sections: [
      ...fileSections(entries, names, plannedItem),
      ...problemSection('Files that need a look', preview.problems, names),
    ],
    buttons: importable.length === 0 ? [DONE] : imported ? [FINISH_MOVE, 'Not Now'] : [MOVE, COPY, 'Not Now'],
  };
}

export function nothingFoundScreen(preview: ImportReport, names: Names, unbound: boolean): Screen {
  return {
    title: "No MCP servers in other tools' files",
    lead: PURPOSE,
    sections: [
      ...problemSection('Files that need a look', preview.problems, names),
      {
        heading: 'Next',
        description: 'Add a server by its command or URL, or give an agent those that you have.',
        actions: [ADD, CONNECT],
      },
      ...linkOffer(unbound),
    ],
    buttons: [DONE],
  };
}

function fileSections(entries: FileEntry[], names: Names, item: (entry: FileEntry) => Item): Section[] {
  return groupBy(entries, ({ at }) => at.file).map(([file, own]) => ({
    heading: names.shorten(file),
    description: clientName(names, own[0]?.client),
    items: own.map(item),
  }));
}

function plannedItem(entry: FileEntry): Item {
  const tokens = tokensFound([entry]);
  const standing = {
    added: undefined,
    replaced: undefined,
    same: entry.stored ? 'imported' : 'duplicate',
    conflict: 'name is taken',
    skipped: 'cannot be imported',
  }[entry.result];
  const described = describe(entry);
  const warning = entry.project && entry.result !== 'same' && canImport(entry);
  return {
    ...described,
    ...(canImport(entry) ? { field: fieldOf(entry) } : { tone: 'warning' }),
    badges: [
      ...(tokens ? [{ text: tokens, tone: 'warning' } as const] : []),
      ...(standing ? [{ text: standing }] : []),
      ...(warning ? [{ text: 'from the project: check what it runs' }] : []),
    ],
    lines: [...(described.lines ?? []), ...linesOf(entry.stored ? undefined : entry.reason, ...(entry.notes ?? []))],
  };
}

/** What an entry runs or connects to, and all that it is given. */
function describe({ key, instance, reads }: FileEntry): Item {
  const given = joined(
    ' · ',
    instance.cwd && `in ${instance.cwd}`,
    instance.env && `sets ${Object.keys(instance.env).join(', ')}`,
    instance.headers && `sends ${Object.keys(instance.headers).join(', ')}`,
    reads && `reads ${reads.join(', ')}`,
  );
  const confined = instance.sandbox ? sandboxLines(instance.sandbox).map(oneLine) : [];
  return { title: key, code: launchLine(instance), lines: [...(given ? [given] : []), ...confined] };
}

export function questionScreen(
  { kind, message, choices = [], entries = [], input }: ImportQuestion,
  names: Names,
): Screen {
  const lead = inEditorWords(message);
  if (input) {
    const options = input.options?.map((value) => ({ value, label: value }));
    const field: Field = options?.[0]
      ? { kind: 'choice', name: 'value', label: lead, options, value: options[0].value }
      : { kind: 'secret', name: 'value', label: lead };
    return {
      title: 'A server needs a value',
      lead: 'Its file has your editor ask for this. Enter it once, and it is stored encrypted.',
      fields: [field],
      buttons: [USE_VALUE, 'Skip This Server'],
    };
  }
  const sections = fileSections(entries, names, describe);
  if (kind === 'conflict')
    return { title: 'Two servers have one name', lead, sections, buttons: [...choices, 'Skip This Server'] };
  if (kind === 'tracked') return { title: 'This file is in git', lead, sections, buttons: [...choices, LEAVE] };
  // The loss widens access or breaks the server, so accepting it is not the main button.
  return { title: 'A setting would be lost', lead, sections, buttons: [LEAVE, ...choices] };
}

export function resultScreen(report: ImportReport, names: Names, unbound: boolean): Screen {
  const entries = serversOf(report);
  const moved = entries.filter((entry) => entry.moved);
  const left = entries.filter((entry) => !entry.moved);
  const tokens = tokensOf(moved);
  const copied = left.filter(isImported).length;
  const exposed = tokensFound(left);
  const title = joined(
    ', ',
    moved.length > 0 && `${count(moved.length, 'server')} moved`,
    tokens > 0 && `${count(tokens, 'token')} now encrypted`,
    copied > 0 && `${moved.length > 0 ? `${copied} more` : count(copied, 'server')} imported`,
  );
  const stays = `${count(left.length, 'server')} ${left.length === 1 ? 'is still in its file' : 'are still in their files'}`;
  return {
    title: title || 'Nothing was imported',
    lead:
      left.length === 0 ? 'Your agents get them from MCP Companion now, and every call passes its gate.' : undefined,
    notice:
      left.length > 0
        ? {
            tone: 'warning',
            text: `${joined(', with ', stays, exposed)}. Agents start ${left.length === 1 ? 'it' : 'them'} outside the gate.`,
          }
        : undefined,
    sections: [
      ...fileSections(entries, names, resultItem),
      ...problemSection('Files that need a look', report.problems, names),
      ...(report.rewritten ?? []).flatMap((edit) =>
        changesSection(`The rules of ${clientName(names, edit.client) ?? ''}, for the tools' new names`, edit, names),
      ),
      ...linesSection('Good to know', report.notes),
      ...linkOffer(unbound),
    ],
    buttons: left.some(({ result, refused }) => result !== 'skipped' || refused) ? [DONE, FINISH_MOVE] : [DONE],
  };
}

function isImported({ result }: FileEntry): boolean {
  return result !== 'conflict' && result !== 'skipped';
}

function resultItem(entry: FileEntry): Item {
  const { key, instance, moved, kept, reason, notes = [] } = entry;
  const imported = isImported(entry);
  const cause = imported ? kept : reason;
  const actions = suggestionsFor(entry.commands);
  const editable = kept && actions.every(({ command }) => command === 'mcpCompanion.showInstanceLog');
  return {
    title: imported && instance.name !== key ? `${key}, as ${instance.name}` : key,
    tone: moved ? 'success' : kept || entry.refused ? 'warning' : 'info',
    badges: [{ text: moved ? 'moved' : imported ? 'imported, still in this file' : 'not imported' }],
    lines: linesOf(cause && sentence(cause), ...notes),
    actions: editable ? [editButton(instance.name), ...actions] : actions,
  };
}

function linkOffer(unbound: boolean): Section[] {
  const actions = [{ title: 'Link a Workspace…', command: 'mcpCompanion.link' }];
  return unbound ? [{ heading: 'Optional: link a workspace', description: WORKSPACE_EXPLAINED, actions }] : [];
}
