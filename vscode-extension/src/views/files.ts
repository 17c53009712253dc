import type { FileEntry } from '../api';
import { launchLine } from '../commandLine';
import type { Project } from '../project';
import { joined } from '../text';
import type { Row } from './row';

const STANDINGS: Record<FileEntry['result'], string> = {
  added: 'not imported',
  same: 'also an instance',
  replaced: 'differs from the instance',
  conflict: 'differs from the instance',
  skipped: 'cannot be imported',
};

/** The servers in other tools' config files. The companion lists them and does not run them. */
export function fileRows(project: Project): Row[] {
  if (project.entries.length === 0) return [];
  const children = project.entries.map((entry) => entryRow(project, entry));
  return [
    {
      key: 'files',
      label: 'In config files',
      description: `${children.length}, outside the gate`,
      tooltip: 'Other tools start these servers themselves. Import them to encrypt their secrets and gate their calls.',
      icon: 'files',
      tags: ['importable'],
      expanded: true,
      project,
      children,
    },
  ];
}

function entryRow(project: Project, entry: FileEntry): Row {
  const shadowed = entry.instance.state === 'shadowed';
  const client = project.clients.find(({ id }) => id === entry.client)?.name;
  return {
    key: `${entry.at.file}:${entry.key}`,
    label: entry.key,
    description: joined(' · ', client, shadowed ? 'shadowed' : STANDINGS[entry.result]),
    tooltip: joined('\n', entry.at.file, launchLine(entry.instance), entry.reason),
    icon: shadowed ? 'eye-closed' : 'json',
    tags: [(entry.result === 'added' || entry.result === 'same') && 'importable'],
    command: 'mcpCompanion.openEntry',
    project,
    entry,
  };
}
