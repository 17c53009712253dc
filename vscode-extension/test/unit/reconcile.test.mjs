import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reconcile, withUniqueKeys } from '../../src/views/reconcile';

const server = (...children) => withUniqueKeys([{ key: 'db', label: 'db', expanded: true, children }]);

test('only the row that looks different is refreshed, and it stays the same object', () => {
  const shown = server({ key: 'read' }, { key: 'write', color: 'warning' });
  const write = shown[0].children[1];
  const refreshed = reconcile(shown, server({ key: 'read', tool: 'newer' }, { key: 'write' }));
  assert.equal(refreshed.length, 1);
  assert.equal(refreshed[0], write);
  assert.equal(write.color, undefined);
  assert.equal(shown[0].children[0].tool, 'newer');
});

test('a list that differs refreshes what holds it', () => {
  const shown = server({ key: 'read' });
  assert.deepEqual(reconcile(shown, server({ key: 'read' }, { key: 'read' })), shown);
  assert.equal(new Set(shown[0].children.map(({ key }) => key)).size, 2);
  assert.equal(reconcile(shown, server()), undefined);
});
