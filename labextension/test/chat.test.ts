import assert from 'node:assert/strict';
import { test } from 'node:test';

import type { ChatModel } from '../src/state/chat';
import { ScriptedServer } from './server';

const messages = (chat: ChatModel) => chat.state.turns.map(({ state }) => state.run.message);

function send(chat: ChatModel, text: string): Promise<void> {
  chat.draft.setText(text);
  return chat.send();
}

for (const slow of ['POST chats', 'POST runs']) {
  test(`a chat that is opened during a slow ${slow} stays apart from the new one`, async context => {
    const server = new ScriptedServer(context);
    server.addRun('old', '/a earlier');
    const { chat } = await server.openTab();
    const release = server.hold(slow);
    send(chat, '/a first');
    await server.pass();
    await chat.open('old');
    await send(chat, '/a second');
    await release();
    await send(chat, '/a third');
    assert.deepEqual(messages(chat), ['/a earlier', '/a second', '/a third']);
    const elsewhere = server.runs.filter(run => run.chat_id !== 'old');
    assert.deepEqual(
      elsewhere.map(run => run.message),
      ['/a first']
    );
  });
}

test('the chat that was asked for last is the one that opens', async context => {
  const server = new ScriptedServer(context);
  server.addRun('slow', 'one');
  server.addRun('quick', 'two');
  const { chat } = await server.openTab();
  const release = server.hold('GET chats/slow');
  chat.open('slow');
  await chat.open('quick');
  await release();
  assert.deepEqual(messages(chat), ['two']);
});

test('a message shows once if its chat is reopened while it is sent', async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', '/a earlier');
  const { chat } = await server.openTab('old');
  const release = server.hold('POST runs');
  send(chat, '/a later');
  await server.pass();
  chat.startNew();
  await chat.open('old');
  await release();
  assert.deepEqual(messages(chat), ['/a earlier', '/a later']);
});

test('a refused message comes back to the draft', async context => {
  const server = new ScriptedServer(context);
  const { chat } = await server.openTab();
  server.failure = 400;
  await send(chat, '/a mine');
  assert.equal(chat.draft.state.text, '/a mine');
  assert.equal(chat.state.chat, null);
});

test('nothing is sent twice while the server has yet to answer', async context => {
  const server = new ScriptedServer(context);
  const { chat } = await server.openTab();
  await Promise.all([send(chat, '/a typed'), chat.send()]);
  await Promise.all([chat.start({ text: '/a clicked' }), chat.start({ text: '/a clicked' })]);
  assert.deepEqual(
    server.runs.map(run => run.message),
    ['/a typed', '/a clicked']
  );
});

test('a page that loads finds the runs of other chats, without holding a connection', async context => {
  const server = new ScriptedServer(context);
  const asking = server.addRun('one', 'asks', { status: 'waiting' });
  const working = server.addRun('two', 'works', { status: 'running' });
  const { chat, notifications } = await server.openTab();
  assert.deepEqual([...notifications], [[asking.run_id, 'waiting']]);
  assert.equal(chat.live.statusOf('two'), 'running');
  working.status = 'done';
  await server.pass(2);
  assert.equal(notifications.get(working.run_id), 'done');
  assert.equal(chat.live.statusOf('two'), undefined);
  assert.deepEqual(
    server.requests.filter(line => /wait=[1-9]/.test(line)),
    []
  );
});

test("another tab's turn appears once, and its end is no news here", async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', 'mine');
  const { chat, notifications } = await server.openTab('old');
  const theirs = server.addRun('old', 'theirs', { status: 'running' });
  await Promise.all([chat.catchUp(), chat.catchUp()]);
  assert.deepEqual(messages(chat), ['mine', 'theirs']);
  theirs.status = 'done';
  await server.pass(1);
  assert.equal(chat.state.turns[1].state.run.status, 'done');
  assert.equal(notifications.size, 0);
});

test('more than a page of turns from elsewhere leaves no hidden gap', async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', 'mine');
  const { chat } = await server.openTab('old');
  const sent = Array.from({ length: 12 }, (_, number) => server.addRun('old', `${number}`).message);
  await chat.catchUp();
  assert.deepEqual(messages(chat), sent.slice(2));
  assert.ok(chat.state.hasEarlier);
});

test('deleting a chat does not notify of the run that it stops', async context => {
  const server = new ScriptedServer(context);
  const run = server.addRun('old', 'works', { status: 'running' });
  const { chat, notifications } = await server.openTab();
  const release = server.hold('DELETE');
  chat.remove('old');
  run.status = 'stopped';
  await server.pass(2);
  await release();
  assert.equal(notifications.size, 0);
});

test('a chat that was deleted elsewhere closes, and keeps the draft', async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', 'mine');
  const { chat } = await server.openTab('old');
  chat.draft.setText('typed');
  server.chats.clear();
  await chat.catchUp();
  assert.deepEqual(messages(chat), []);
  assert.equal(chat.draft.state.text, 'typed');
});

test('"cannot be reached" goes once the server is back', async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', 'works', { status: 'running' });
  const { chat } = await server.openTab('old');
  const [turn] = chat.state.turns;
  server.failure = 0;
  turn.stop(turn.state.run);
  await server.pass(4);
  assert.match(chat.state.problem!, /cannot be reached/);
  assert.match(turn.state.problem!, /cannot be reached/);
  server.failure = null;
  server.requests.length = 0;
  await server.pass(2);
  assert.equal(chat.state.problem, null);
  assert.equal(turn.state.problem, null);
  // The real server would hold a long poll until the run's next event.
  assert.match(
    server.requests.find(line => line.includes('/events'))!,
    /wait=0/
  );
});

test('a 403 is not asked again until the user returns', async context => {
  const server = new ScriptedServer(context);
  server.addRun('old', 'works', { status: 'running' });
  const { chat } = await server.openTab('old');
  server.failure = 403;
  server.requests.length = 0;
  await server.pass(10);
  assert.equal(server.requests.length, 1);
  assert.match(chat.state.turns[0].state.problem!, /log in again/);
  server.failure = null;
  await chat.catchUp();
  await server.pass();
  assert.equal(chat.state.turns[0].state.problem, null);
});
