// The part of the editor protocol that the extension uses. The Go package server/api is the source of truth.

/** Stands for a stored secret in every read, and keeps the stored value in a write. */
export const MASKED = '__OCULTO__';

export type Outcome =
  | 'pending'
  | 'disabled'
  | 'unbound'
  | 'untrusted'
  | 'bound'
  | 'engine-missing'
  | 'engine-too-old'
  | 'connect-failed'
  | 'attached';

export type State =
  'idle' | 'starting' | 'running' | 'failed' | 'needs-login' | 'disabled' | 'shadowed' | 'out-of-scope';
export type Action = 'allow' | 'ask' | 'deny';
export type Transport = 'stdio' | 'http' | 'sse';

export interface Workspace {
  id: string;
  name: string;
}

export interface Inventory {
  delivered: string[] | null;
  declared: string[] | null;
  missing: string[] | null;
  reasons?: Record<string, string>;
}

export interface Status {
  root: string;
  outcome: Outcome;
  message: string;
  host: { pid: number; version: string };
  workspace?: Workspace;
  source?: string;
  engine?: { key: string; version: string; install: string };
  tools?: Inventory;
  problems?: string[];
}

export interface EngineChoice {
  name: string;
  description?: string;
  installed: boolean;
  install?: string;
}

/** The fields of an instance that can be written. */
export interface Fields {
  transport: Transport;
  command?: string;
  args?: string[];
  cwd?: string;
  url?: string;
  env?: Record<string, string>;
  headers?: Record<string, string>;
  description?: string;
  enabled?: boolean;
  workspaces?: string[];
  projects?: string[];
  alias?: string;
  inheritEnv?: string[];
  share?: boolean;
  roots?: boolean;
  oauth?: { clientId?: string; clientSecret?: string; scopes?: string[] };
}

export interface Instance extends Fields {
  name: string;
  source: 'registry' | 'overlay' | 'file';
  state?: State;
  detail?: string;
  toolsCache?: ToolDefinition[];
  missingSecrets?: string[];
}

/** A server wrote this, so only the name is known to be of the right type. */
export interface ToolDefinition {
  name: string;
  description?: unknown;
  inputSchema?: unknown;
}

export interface Tool {
  /** The name that agents see: the alias, if there is one. */
  instance: string;
  tool: ToolDefinition;
  verdict: Action;
  conditional?: boolean;
  changed?: boolean;
}

export interface CallResult {
  isError?: boolean;
  content?: { type: string; text?: string }[];
  structuredContent?: unknown;
}

export interface Grant {
  id: string;
  action: Action;
  instance: string;
  tool: string;
  project?: string;
  workspace?: string;
  except?: string[];
  created: string;
  lapsed?: boolean;
}

export interface Pending {
  id: number;
  client: string;
  instance: string;
  tool: string;
  workspace?: string;
  arguments: string;
}

export interface ChangeList {
  instance: string;
  changes: { tool: string; before: string; after: string }[] | null;
  digest: string;
}

export interface AuditEntry {
  time: string;
  project: string;
  workspace?: string;
  client: string;
  instance: string;
  tool: string;
  verdict: Action;
  decidedBy: string;
  durationMs: number;
  result: 'ok' | 'tool-error' | 'error' | 'cancelled' | 'denied';
}

export interface Span {
  file: string;
  line?: number;
  column?: number;
}

export interface Problem extends Span {
  message: string;
}

/** A server in another tool's config file. */
export interface FileEntry {
  instance: Instance;
  key: string;
  at: Span;
  client?: string;
  project?: boolean;
  reads?: string[];
  result: 'added' | 'same' | 'replaced' | 'conflict' | 'skipped';
  reason?: string;
  notes?: string[];
  moved?: boolean;
  kept?: string;
}

export interface Client {
  id: string;
  name: string;
  found: boolean;
  connected: boolean;
}

export interface ImportParams extends Scope {
  files?: string[];
  keys?: string[];
  dryRun?: boolean;
  project: boolean;
  move: boolean;
  tracked?: string[];
  inputs?: Record<string, string>;
  digest?: string;
}

export interface ImportReport {
  entries: FileEntry[] | null;
  problems?: Problem[];
  inputs?: { id: string; description: string; options?: string[] }[];
  tracked?: string[];
  unconnected?: string[];
  notes?: string[];
  digest: string;
}

export interface Connection {
  file: string;
  changed: boolean;
  diff?: string;
  permissions?: Problem[];
  notes?: string[];
  digest: string;
}

export interface Scope {
  root: string;
}

type Named = Scope & { name: string };
type OfTool = Scope & { instance: string; tool: string };

/** Each request, without its prefix, as [params, result]. */
export interface Requests {
  status: [Scope, Status];
  'workspace/settle': [Scope, Status];
  'workspace/link': [Scope & { workspace: string; name?: string; engine: string }, Status];
  'workspace/unlink': [Scope, Status];
  'workspace/trust': [Scope, Status];
  'workspace/engines': [Scope, { engines: EngineChoice[] }];
  'workspace/list': [Scope & { engine: string }, { workspaces: Workspace[] | null; fromHistory: boolean }];
  'instances/list': [Scope, { instances: Instance[] | null }];
  'instances/upsert': [Named & Partial<Fields> & { mode: 'create' | 'update' }, Instance];
  'instances/delete': [Named, { existed: boolean }];
  'instances/refresh': [Named, Instance];
  'instances/reload': [Named, Instance];
  'instances/logs': [Scope & { name?: string; after?: number; wait?: boolean }, { text: string; next: number }];
  'instances/login': [Named, Instance];
  'instances/logout': [Named, { existed: boolean }];
  'tools/list': [Scope & { known: boolean }, { tools: Tool[] | null }];
  'tools/call': [OfTool & { arguments: object }, CallResult];
  'files/list': [Scope, { entries: FileEntry[] | null; clients: Client[] }];
  'files/import': [ImportParams, ImportReport];
  'files/connect': [Scope & { client: string; dryRun?: boolean; digest?: string }, Connection];
  'gate/allow': [OfTool, Grant];
  'gate/deny': [OfTool, Grant];
  'gate/grants': [Scope, { grants: Grant[] | null }];
  'gate/revoke': [Scope & { id: string }, { existed: boolean }];
  'gate/explain': [OfTool, { verdict: Action; reason: string }];
  'gate/pending': [Scope, { pending: Pending[] | null }];
  'gate/changes': [Named, ChangeList];
  'gate/accept': [Named & { digest: string }, ChangeList];
  'gate/audit': [Scope & { after?: string; wait?: boolean }, { entries: AuditEntry[] | null; next: string }];
}

export interface Notifications {
  outcome: Status;
  'instances/changed': Partial<Scope>;
  'instances/loginUrl': { name: string; url: string };
  'gate/changed': Scope & { instance: string; message: string };
}

/** The params of window/showMessageRequest. An approval names its call in `pending`. */
export interface Question {
  message: string;
  actions?: { title: string }[];
  pending?: number;
}
