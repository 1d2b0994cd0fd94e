import { editIcon } from '@jupyterlab/ui-components';
import React, { memo, useEffect, useRef } from 'react';

import type { Result } from '../api/types';
import { GENERAL } from '../state/completions';
import { isLive, tree, type Turn } from '../state/turn';
import { AgentIcon } from './AgentIcon';
import { IconButton } from './controls';
import { baseName, withoutUploadFolder } from './format';
import { Output, plotOf } from './Output';
import { QuestionForm } from './QuestionForm';
import { Remarks, UnfinishedReply } from './Remarks';
import { RunCard } from './RunCard';
import { Summary } from './Summary';
import { useObserved, useOpenNotebook, useServices } from './services';

const ROUTES: Record<Result['route'], string> = {
  slash: 'by slash command',
  picker: 'by the picker',
  keyword: 'by keyword',
  router: 'by the router',
  parent: 'as the parent',
  delegated: 'delegated'
};

export const TurnView = memo(function TurnView({ turn }: { turn: Turn }): JSX.Element {
  const { run, problem } = useObserved(turn, state => state);
  const { chat, run: command } = useServices();
  const openNotebook = useOpenNotebook();
  const attached = [
    ...run.attachments.map(withoutUploadFolder).map(baseName),
    ...run.context.map(({ label }) => label)
  ];
  const isPlainAnswer = run.status === 'done' && !run.model && !run.notebook;
  const how = run.agent === GENERAL && run.route === 'picker' ? 'parent' : run.route;
  const suggest = (name: string) => {
    chat.draft.redirect(run, name);
    command('show');
  };
  const edit = () => {
    chat.draft.restore(run);
    command('show');
  };
  // The card leads while the run is live, so that Stop stays in place as the text grows.
  const card = !isPlainAnswer && <RunCard key="card" turn={turn} run={run} />;
  const answer = (
    <React.Fragment key="answer">
      {problem && <p className="orion-Remark orion-mod-error">{problem}</p>}
      <Remarks run={run} />
      <UnfinishedReply run={run} />
      <Summary turn={turn} run={run} />
    </React.Fragment>
  );
  return (
    <>
      <article className="orion-Message" aria-label="You">
        {run.message}
        {attached.length > 0 && <div className="orion-Attached">With {attached.join(', ')}</div>}
        {run.steering.map((text, index) => (
          <div key={index} className="orion-Later">
            {text}
          </div>
        ))}
        <IconButton icon={editIcon} label="Edit and send again" onClick={edit} />
      </article>
      <article className="orion-Reply" aria-label={run.title} aria-busy={run.status === 'running'}>
        <header>
          <AgentIcon name={run.agent} icon={run.icon} />
          <button
            className="orion-Name"
            title={`Open the definition of /${run.agent}`}
            onClick={() => run.definition && openNotebook(run.workspace, run.definition)}
          >
            {run.title.replace(`${run.icon} `, '')}
          </button>
          <span className="orion-Quiet">
            {run.follows && how === 'picker' ? 'follow-up' : ROUTES[how]}
          </span>
        </header>
        {isLive(run) ? [card, answer] : [answer, card]}
        {run.question && (
          <QuestionForm key={run.question.id} question={run.question} onAnswer={turn.answer} />
        )}
        <div className="orion-Buttons">
          {run.suggestions.map(name => (
            <button key={name} className="orion-Button" onClick={() => suggest(name)}>
              /{name}
            </button>
          ))}
        </div>
        {!isLive(run) && tree(run).some(({ figure_cells }) => figure_cells.length) && (
          <Figures turn={turn} />
        )}
      </article>
    </>
  );
});

function Figures({ turn }: { turn: Turn }): JSX.Element {
  const { run, cells } = useObserved(turn, state => state);
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver(([entry]) => entry.isIntersecting && turn.follow());
    observer.observe(host.current!.parentElement!);
    return () => observer.disconnect();
  }, [turn]);
  const plots = tree(run)
    .flatMap(({ run_id, figure_cells }) =>
      (cells[run_id] ?? []).filter(({ id }) => figure_cells.includes(id))
    )
    .flatMap(cell => cell.outputs.filter(plotOf));
  return (
    <div className="orion-Figures" ref={host}>
      {plots.map((output, index) => (
        <Output key={index} output={output} />
      ))}
    </div>
  );
}
