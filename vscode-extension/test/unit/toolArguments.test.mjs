import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkArguments, renderResult, skeleton } from '../../src/toolArguments';

test('the skeleton holds the required arguments', () => {
  const properties = {
    sql: { type: 'string' },
    limit: { type: 'integer', default: 10 },
    dry: { type: 'boolean' },
    odd: true,
    extra: {},
  };
  assert.equal(
    skeleton({ properties, required: ['sql', 'limit', 'dry', 'odd'] }),
    '{"sql": "", "limit": 10, "dry": false, "odd": ""}',
  );
});

test('an odd schema gives an empty object', () => {
  for (const schema of [undefined, null, 'x', [], { properties: 1, required: 'a' }])
    assert.equal(skeleton(schema), '{}');
});

test('arguments that would not arrive as typed are refused', () => {
  assert.equal(checkArguments('{"id": 9007199254740991}'), undefined);
  assert.match(checkArguments('{"ids": [9007199254740993]}'), /would round/);
  assert.match(checkArguments('[1]'), /one JSON object/);
  assert.match(checkArguments('{'), /not JSON/);
});

test('a result is text only if nothing else is in it', () => {
  const text = { type: 'text', text: 'hi' };
  assert.deepEqual(renderResult({ content: [text, text] }), { extension: 'txt', text: 'hi\nhi' });
  assert.equal(renderResult({ content: [text, { type: 'image' }] }).extension, 'json');
  assert.equal(renderResult({}).extension, 'json');
});
