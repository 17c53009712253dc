import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

const ours = readFileSync('src/api.ts', 'utf8').replace(/\/\*\*.*\*\/|\/\/.*/g, '');
const theirs = readdirSync('../server/api')
  .map((name) => readFileSync(`../server/api/${name}`, 'utf8'))
  .join('');

// These belong to MCP and LSP, and the companion only carries them.
const FOREIGN = ['inputSchema', 'isError', 'content', 'structuredContent', 'actions', 'title'];

test('every method, field and value in api.ts is one that the companion has', () => {
  const names = [...ours.matchAll(/'([\w/-]+)'|(\w+)\??:/g)].map((match) => match[1] ?? match[2]);
  assert.ok(names.includes('workspace/link') && names.includes('toolsCache'));
  const unknown = names.filter((name) => !FOREIGN.includes(name) && !new RegExp(`"${name}[",]`).test(theirs));
  assert.deepEqual(unknown, []);
});
