// One user's day in one real VS Code, since a start takes far longer than a story. Each story begins where the last one
// ended, so the rest are skipped after a failure.
import { after, before, describe, it } from 'node:test';
import { reasonToSkip } from './programs.mjs';
import { Session } from './session.mjs';
import { approvals } from './stories/approvals.mjs';
import { configFiles } from './stories/configFiles.mjs';
import { engines } from './stories/engines.mjs';
import { firstRun } from './stories/firstRun.mjs';
import { instances } from './stories/instances.mjs';
import { upkeep } from './stories/upkeep.mjs';

const stories = { ...firstRun, ...approvals, ...engines, ...instances, ...configFiles, ...upkeep };

describe('the packaged extension in VS Code', { skip: reasonToSkip() }, () => {
  let session;
  let failed = false;

  before(() => (session = new Session()).start());
  after(() => session.stop());

  for (const [name, story] of Object.entries(stories)) {
    it(name, { timeout: 300_000 }, async (t) => {
      if (failed) return t.skip('an earlier story failed');
      failed = true;
      try {
        await story(session.window, session.machine);
      } finally {
        await session.window.screenshot(name);
      }
      await session.window.tidy();
      failed = false;
    });
  }
});
