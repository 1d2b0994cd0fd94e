import '@xyflow/react/dist/base.css';

import dagre from '@dagrejs/dagre';
import {
  BaseEdge,
  Controls,
  type Edge,
  type EdgeProps,
  MarkerType,
  type Node,
  Panel,
  Position,
  ReactFlow
} from '@xyflow/react';
import React, { useMemo } from 'react';

import type { Definition } from '../../api/types';

const SIZE = { width: 190, height: 52 };

type Point = { x: number; y: number };

/** Draws an edge along the layout's route, which avoids nodes that a plain curve would cross. */
function RoutedEdge({
  sourceX,
  sourceY,
  targetX,
  targetY,
  markerEnd,
  label,
  data
}: EdgeProps): JSX.Element {
  const bends = (data!.points as Point[]).slice(1, -1).filter((_, index) => index % 2);
  const half = SIZE.width / 2;
  const stops = [
    { x: sourceX, y: sourceY },
    ...bends.flatMap(({ x, y }) => [
      { x: x - half, y },
      { x: x + half, y }
    ]),
    { x: targetX, y: targetY }
  ];
  const curves = stops.slice(1).map(({ x, y }, index) => {
    const middle = (stops[index].x + x) / 2;
    return `C${middle},${stops[index].y} ${middle},${y} ${x},${y}`;
  });
  return (
    <BaseEdge
      path={`M${sourceX},${sourceY} ${curves.join(' ')}`}
      markerEnd={markerEnd}
      label={label}
      labelX={targetX - 44}
      labelY={targetY}
    />
  );
}

const EDGE_TYPES = { default: RoutedEdge };

function edgesOf(agents: Definition[]): Edge[] {
  return agents.flatMap(({ name, options, steps }) => {
    const cells = [...new Set(steps.map(({ cell }) => cell))];
    const turnsOf = (other: Definition) => [
      ...new Set(
        steps.filter(({ agent }) => agent === other.name).map(({ cell }) => cells.indexOf(cell) + 1)
      )
    ];
    const toAll = options.collaborators.includes('*');
    const isOpen = (other: Definition) =>
      other.name !== name &&
      other.description &&
      !other.options.archived &&
      !other.options['disable-model-invocation'];
    const isCollaborator = (other: Definition) =>
      toAll ? isOpen(other) : options.collaborators.includes(other.name);
    return agents
      .filter(other => turnsOf(other).length || isCollaborator(other))
      .map(other => {
        const turns = turnsOf(other);
        const label = turns.length ? `Step ${turns.join(', ')}` : undefined;
        return {
          id: `${name}/${other.name}`,
          source: name,
          target: other.name,
          label,
          // A later step stands further to the right.
          data: { minlen: turns.at(0) ?? 1 },
          ariaLabel: `${name} delegates to ${other.name}${label ? `: ${label}` : ''}`,
          className: toAll && !label ? 'orion-mod-implied' : undefined,
          markerEnd: { type: MarkerType.ArrowClosed, width: 22, height: 22 }
        };
      });
  });
}

export default function Graph({
  agents,
  onOpen
}: {
  agents: Definition[];
  onOpen: (path: string) => void;
}): JSX.Element {
  const { edges, layout } = useMemo(() => {
    const edges = edgesOf(agents);
    const layout = new dagre.graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 90 });
    agents.forEach(({ name }) => layout.setNode(name, { ...SIZE }));
    edges.forEach(({ source, target, data }) => layout.setEdge(source, target, { ...data }));
    dagre.layout(layout);
    return {
      edges: edges.map(edge => ({
        ...edge,
        data: { ...(layout.edge(edge.source, edge.target) as object) }
      })),
      layout
    };
  }, [agents]);

  const nodes = agents.map(({ name, path, options, steps }): Node => {
    const { x, y } = layout.node(name) as Point;
    const state = options.archived ? 'Archived' : 'Active';
    const label = (
      <button className="orion-Node" data-state={state} onClick={() => onOpen(path)}>
        <strong>/{name}</strong>
        <span className="orion-Quiet">
          {options.collaborators.length || steps.length ? state : `${state} · works alone`}
        </span>
      </button>
    );
    return {
      id: name,
      position: { x: x - SIZE.width / 2, y: y - SIZE.height / 2 },
      ...SIZE,
      sourcePosition: Position.Right,
      targetPosition: Position.Left,
      data: { label }
    };
  });

  return (
    <div className="orion-Graph">
      <ReactFlow
        nodes={nodes}
        edges={edges}
        edgeTypes={EDGE_TYPES}
        fitView
        fitViewOptions={{ maxZoom: 1 }}
        minZoom={0.1}
        nodesConnectable={false}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
      >
        <Controls showInteractive={false} />
        <Panel position="top-left" className="orion-Quiet">
          A solid arrow is a step or a named collaborator; a dashed one comes from “All agents”.
        </Panel>
      </ReactFlow>
    </div>
  );
}
