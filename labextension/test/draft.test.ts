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

test('a suggested agent gets the files that the text does not lead to', () => {
  const draft = new Draft();
  const run = {
    message: 'compare up.csv with @near.csv',
    attachments: ['uploads/1/up.csv', 'sub/near.csv'],
    ...{ workspace: '/work', folder: 'sub', context: [] as Result['context'] }
  } as Result;
  draft.redirect(run, 'first');
  draft.redirect(run, 'second');
  const { request } = draft.take('sub');
  assert.equal(request.text, '/second compare up.csv with @near.csv');
  assert.deepEqual(request.attachments, ['/work/uploads/1/up.csv']);
});
