// A project as the companion last described it, and the UI texts about it.
import { inEditorWords } from './advice';
import type { Client, FileEntry, Grant, Instance, Outcome, ServerCost, Status, Tool } from './api';
import { count } from './text';

export interface Project {
  /** The URI of the workspace folder, which is what requests send. The real root is `status.root`. */
  root: string;
  name: string;
  path: string;
  /** The workspace folders that lie in it. `root` and `path` are those of the first. */
  folders: { root: string; name: string }[];
  status: Status;
  instances: Instance[];
  tools: Tool[];
  costs: ServerCost[];
  /** The names of the instances that other clients get here, but not this editor's agent. */
  withheld: string[];
  grants: Grant[];
  entries: FileEntry[];
  clients: Client[];
  /** The editor's own agent, while it gets no server because it is not connected. */
  editorToConnect?: Client;
}

export const WORKSPACE_EXPLAINED =
  "A workspace is the team or customer that a project belongs to: once it is linked, agents here get that workspace's tools and never another's.";

export const OUTCOMES: Record<Outcome, { words: string; icon: string; refusal?: true }> = {
  pending: { words: 'connecting', icon: 'loading~spin' },
  disabled: { words: 'overlay off', icon: 'circle-slash' },
  unbound: { words: 'not linked', icon: 'debug-disconnect' },
  untrusted: { words: 'not trusted', icon: 'workspace-untrusted', refusal: true },
  bound: { words: 'bound', icon: 'link' },
  'engine-missing': { words: 'engine missing', icon: 'warning', refusal: true },
  'engine-too-old': { words: 'engine needs an update', icon: 'warning', refusal: true },
  'connect-failed': { words: 'connection failed', icon: 'error', refusal: true },
  attached: { words: 'attached', icon: 'plug' },
};

export function workspaceName({ workspace }: Status): string | undefined {
  return workspace && (workspace.name || workspace.id);
}

/** The companion's message, without its advice to run a command for which the editor has a button. */
export function outcomeText({ message }: Status): string {
  const hasButton = / (Try again with|To add one, run|If you trust it, run): mcp-companion (status|link ID|trust)$/m;
  return inEditorWords(message.replace(hasButton, ''));
}

/** The name that agents see. */
export function servedName(instance: Instance): string {
  return instance.alias ?? instance.name;
}

export function isServed({ source, state }: Instance): boolean {
  return source !== 'file' && state !== 'disabled' && state !== 'shadowed' && state !== 'out-of-scope';
}

/** Whether the name that agents see leads to another instance for some client. */
export function sharesName(instances: Instance[], instance: Instance): boolean {
  const sameName = instances.filter((other) => isServed(other) && servedName(other) === servedName(instance));
  return isServed(instance) && sameName.length > 1;
}

/** The name under which a project has an instance's tools and cost, and by which requests reach it. */
export function listedName({ instances }: Project, instance: Instance): string {
  return sharesName(instances, instance) ? instance.name : servedName(instance);
}

export function toolsOf(project: Project, instance: Instance): Tool[] {
  const name = listedName(project, instance);
  return isServed(instance) ? project.tools.filter((tool) => tool.instance === name) : [];
}

export function costOf(project: Project, instance: Instance): ServerCost | undefined {
  const name = listedName(project, instance);
  return isServed(instance) ? project.costs.find((cost) => cost.instance === name) : undefined;
}

/** "3 of 4 declared tools", for a workspace that declares any. */
export function declaredSummary({ tools }: Status): string | undefined {
  const declared = tools?.declared?.length;
  if (!declared) return undefined;
  return `${declared - (tools.missing?.length ?? 0)} of ${count(declared, 'declared tool')}`;
}

/** Folders of one repository are one project, which is then named after the repository. */
export function mergeFolders(described: Project[]): Project[] {
  const byRoot = new Map<string, Project>();
  for (const project of described) {
    const { root } = project.status;
    const first = byRoot.get(root);
    const name = decodeURIComponent(root.slice(root.lastIndexOf('/') + 1));
    byRoot.set(root, first ? { ...first, name, folders: [...first.folders, ...project.folders] } : project);
  }
  return [...byRoot.values()];
}

/** With several folders open, a row or a button under one of them must say how far it reaches. */
export function severalFolders(projects: Project[]): boolean {
  return projects.flatMap(({ folders }) => folders).length > 1;
}
