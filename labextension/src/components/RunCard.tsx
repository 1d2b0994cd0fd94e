import { caretDownIcon, caretRightIcon, lockIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import type { Result } from '../api/types';
import { GENERAL } from '../state/completions';
import { isLive, tree, type Turn } from '../state/turn';
import { Cells } from './Cells';
import { Changes } from './Changes';
import { CompareDialog } from './CompareDialog';
import { singleClick } from './controls';
import { download } from './download';
import { duration, usageFacts, values, withoutUploadFolder, work } from './format';
import { Remarks, UnfinishedReply } from './Remarks';
import { RepairsDialog } from './RepairsDialog';
import { RunFiles } from './RunFiles';
import { useObserved, useOpenNotebook, useServices } from './services';
import { STATUS_LABELS, StatusIcon } from './Status';
import { Summary } from './Summary';

interface Props {
  turn: Turn;
  run: Result;
}

export function RunCard({ turn, run }: Props): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const isDelegated = run.route === 'delegated';
  // A collaborator that went well is one row, unless a model left files or repairs to look at.
  const hasWork = run.model !== null && (run.files.length > 0 || run.has_repairs);
  const isBrief =
    isDelegated && run.status === 'done' && !run.notices.length && !isOpen && !hasWork;
  const caret = isOpen ? caretDownIcon : caretRightIcon;
  const state = run.status === 'running' ? run.step : STATUS_LABELS[run.status];
  const toggle = () => {
    turn.follow();
    setOpen(!isOpen);
  };
  return (
    <div className="orion-Card" data-status={run.status}>
      <button className="orion-Row" aria-expanded={isOpen} onClick={toggle}>
        <StatusIcon state={run.status} />
        <span className="orion-Row-text">
          {isDelegated && <strong>Delegated to {run.agent}</strong>}
          {[state, ...(isLive(run) && !isDelegated ? [] : work(run))].join(' · ')}
        </span>
        {run.sandbox && run.cells_run > 0 && (
          <span
            role="img"
            aria-label="Sandboxed"
            title="Sandboxed: no network, and none of your files could be changed unseen"
          >
            <lockIcon.react tag="span" width="13px" />
          </span>
        )}
        <Elapsed run={run} />
        <caret.react tag="span" />
      </button>
      {isLive(run) && run.cells_run < run.cells_planned && (
        <progress aria-label="Cells run" value={run.cells_run} max={run.cells_planned} />
      )}
      {!isBrief && <Facts run={run} />}
      {isOpen && <Trace turn={turn} run={run} />}
      {run.children.map(child => (
        <RunCard key={child.run_id} turn={turn} run={child} />
      ))}
      {!isBrief && <Actions turn={turn} run={run} />}
    </div>
  );
}

function Facts({ run }: { run: Result }): JSX.Element {
  return (
    <>
      <Values label="Values used" values={values(run.parameters)} />
      <Values label="Outputs" prefix="→ " values={values(run.outputs)} />
      {run.reads.length > 0 && (
        <p className="orion-Spending" title={run.reads.join('\n')}>
          Read {run.reads.map(withoutUploadFolder).join(', ')}
        </p>
      )}
      {run.model && (
        <p className="orion-Spending">{[run.model, ...usageFacts(run.usage)].join(' · ')}</p>
      )}
      <RunFiles run={run} />
      {run.route !== 'delegated' && <Changes run={run} />}
    </>
  );
}

function Elapsed({ run }: { run: Result }): JSX.Element | null {
  const [now, setNow] = useState(Date.now);
  const live = isLive(run);
  useEffect(() => {
    const timer = live ? setInterval(() => setNow(Date.now()), 500) : undefined;
    return () => clearInterval(timer);
  }, [live]);
  const end = run.ended ? Date.parse(run.ended) : live ? now : null;
  return end ? (
    <span className="orion-Quiet">{duration(end - Date.parse(run.started), !live)}</span>
  ) : null;
}

function Values(props: {
  label: string;
  prefix?: string;
  values: [string, string][];
}): JSX.Element | null {
  return props.values.length ? (
    <ul className="orion-Values" aria-label={props.label}>
      {props.values.map(([name, value]) => (
        <li key={name} title={value}>
          <span className="orion-Quiet">
            {props.prefix}
            {name}=
          </span>
          {value}
        </li>
      ))}
    </ul>
  ) : null;
}

function Trace({ turn, run }: Props): JSX.Element {
  const cells = useObserved(turn, state => state.cells[run.run_id]);
  const isDelegated = run.route === 'delegated';
  return (
    <div className="orion-Trace">
      {isDelegated && run.message && <p className="orion-Task">{run.message}</p>}
      {cells && <Cells cells={cells} />}
      {isDelegated && <Remarks run={run} />}
      {isDelegated && <UnfinishedReply run={run} />}
      {isDelegated && <Summary turn={turn} run={run} />}
      {!cells && !isDelegated && !run.cells_run && (
        <p className="orion-Quiet">
          {run.children.length ? 'It has run no cell of its own.' : 'No cell has run.'}
        </p>
      )}
    </div>
  );
}

function Actions({ turn, run }: Props): JSX.Element {
  const { chat, run: command } = useServices();
  const openNotebook = useOpenNotebook();
  const [showsRepairs, setShowsRepairs] = useState(false);
  const [showsComparison, setShowsComparison] = useState(false);
  const lacksModel = useObserved(chat, state => state.models?.model === '');
  const { notebook, workspace } = run;
  const isFinished = !isLive(run) && run.route !== 'delegated';
  const hasCells = tree(run).some(({ cells_run }) => cells_run > 0);
  const exportReport = async () =>
    download(
      await chat.client.runReport(run.run_id),
      `${run.agent} ${run.started.slice(0, 10)}`,
      '.html'
    );
  const runAgain = (run_all: boolean) =>
    singleClick(() => {
      void chat.start({ repeat: run.run_id, text: run.message, run_all });
      command('show');
    });
  const followUp = () => {
    chat.draft.setFollowUp(run);
    command('show');
  };
  return (
    <div className="orion-Actions">
      {notebook && (
        <button className="orion-Link" onClick={() => openNotebook(workspace, notebook)}>
          Open notebook
        </button>
      )}
      {!isLive(run) && (run.model || !lacksModel) && run.agent !== GENERAL && (
        <button className="orion-Link" onClick={followUp}>
          Follow up
        </button>
      )}
      {isFinished && !run.offers_run_all && (
        <button className="orion-Link" onClick={runAgain(false)}>
          Run again
        </button>
      )}
      {run.offers_run_all && run.route !== 'delegated' && (
        <button className="orion-Link" onClick={runAgain(true)}>
          Run all cells
        </button>
      )}
      {isFinished && hasCells && (
        <button className="orion-Link" onClick={() => void exportReport().catch(chat.report)}>
          Export
        </button>
      )}
      {isFinished && hasCells && run.agent !== GENERAL && !run.follows && (
        <button className="orion-Link" onClick={() => setShowsComparison(true)}>
          Compare with previous
        </button>
      )}
      {showsComparison && <CompareDialog run={run} onClose={() => setShowsComparison(false)} />}
      {run.has_repairs && (
        <button className="orion-Link" onClick={() => setShowsRepairs(true)}>
          Apply to definition
        </button>
      )}
      {showsRepairs && <RepairsDialog run={run} onClose={() => setShowsRepairs(false)} />}
      {!isLive(run) && run.cells_run > 0 && (
        <button
          className="orion-Link"
          onClick={() => command('save-as-agent', { run: run.run_id })}
        >
          Save as sub-agent
        </button>
      )}
      {isLive(run) && (
        <button
          className="orion-Button orion-Stop"
          aria-label={run.route === 'delegated' ? `Stop ${run.agent}` : 'Stop'}
          onClick={singleClick(() => turn.stop(run))}
        >
          Stop
        </button>
      )}
    </div>
  );
}
