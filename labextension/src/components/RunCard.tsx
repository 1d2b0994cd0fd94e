import { caretDownIcon, caretRightIcon, lockIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import type { Result } from '../api/types';
import { GENERAL } from '../state/completions';
import { isLive, type Turn } from '../state/turn';
import { Cells } from './Cells';
import { Changes } from './Changes';
import { duration, usageFacts, values, withoutUploadFolder, work } from './format';
import { Remarks } from './Remarks';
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
      <Values run={run} />
      {run.reads.length > 0 && (
        <p className="orion-Spending" title={run.reads.join('\n')}>
          Read {run.reads.map(withoutUploadFolder).join(', ')}
        </p>
      )}
      {run.model && (
        <p className="orion-Spending">{[run.model, ...usageFacts(run.usage)].join(' · ')}</p>
      )}
      <RunFiles run={run} />
      {!isDelegated && <Changes run={run} />}
      {isOpen && <Trace turn={turn} run={run} />}
      {run.children.map(child => (
        <RunCard key={child.run_id} turn={turn} run={child} />
      ))}
      <Actions turn={turn} run={run} />
    </div>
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

function Values({ run }: { run: Result }): JSX.Element | null {
  const used = values(run);
  return used.length ? (
    <ul className="orion-Values" aria-label="Values used">
      {used.map(([name, value]) => (
        <li key={name} title={value}>
          <span className="orion-Quiet">{name}=</span>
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
      {isDelegated && <Summary turn={turn} run={run} />}
      {!cells && !isDelegated && <p className="orion-Quiet">No cell has run.</p>}
    </div>
  );
}

function Actions({ turn, run }: Props): JSX.Element {
  const { chat, run: command } = useServices();
  const openNotebook = useOpenNotebook();
  const [showsRepairs, setShowsRepairs] = useState(false);
  const { notebook, workspace } = run;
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
      {!isLive(run) && run.model && run.agent !== GENERAL && (
        <button className="orion-Link" onClick={followUp}>
          Follow up
        </button>
      )}
      {!isLive(run) && run.route !== 'delegated' && !run.offers_run_all && (
        <button className="orion-Link" onClick={() => chat.runAgain(run)}>
          Run again
        </button>
      )}
      {run.offers_run_all && run.route !== 'delegated' && (
        <button className="orion-Link" onClick={() => chat.runAgain(run, { run_all: true })}>
          Run all cells
        </button>
      )}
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
          onClick={() => turn.stop(run)}
        >
          Stop
        </button>
      )}
    </div>
  );
}
