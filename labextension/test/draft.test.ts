import assert from 'node:assert/strict';
import { test } from 'node:test';

import type { Result } from '../src/api/types';
import { Draft, type SavedDraft } from '../src/state/draft';

test('a saved draft sends the same request', () => {
  const draft = new Draft();
  draft.setText('Look at @data.csv');
  draft.pick('data.csv', 'sub');
  draft.attach({ label: 'a.txt', upload: '/work/a.txt' });
  draft.setFollowUp({ run_id: 'earlier' } as Result);
  const reloaded = new Draft();
  reloaded.load(JSON.parse(JSON.stringify(draft.save())) as SavedDraft);
  assert.deepEqual(reloaded.take('').request, {
    text: 'Look at @sub/data.csv',
    follow_up: 'earlier',
    files: [],
    attachments: ['/work/a.txt'],
    context: []
  });
});
