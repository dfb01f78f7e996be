import type { INode, ITaskData } from 'n8n-workflow';

import { quote } from '../../../core/problem';
import { idOf, type Graph } from './graph';

/**
 * The part of a workflow that a job has gone through, by node ID: each node's name, and where the
 * outputs led that items have left by. This is a stored format.
 */
export type Route = Record<string, { name: string; outputs: Record<number, string> }>;

function wiresOf(graph: Graph, node: INode, output: number): string {
	const ends = graph.wires(node, output).map((end) => JSON.stringify([idOf(end.node), end.input]));
	return ends.sort().join();
}

/** Adds a run of a node to a route, with the nodes that it has made due. */
export function extendRoute(route: Route, graph: Graph, node: INode, task: ITaskData): void {
	const { outputs } = visit(route, node);
	for (const [output, items] of (task.data?.main ?? []).entries()) {
		if (!items?.length || output in outputs) continue;
		outputs[output] = wiresOf(graph, node, output);
		for (const next of graph.next(node, output)) visit(route, next);
	}
}

export function visit(route: Route, node: INode): Route[string] {
	return (route[idOf(node)] ??= { name: node.name, outputs: {} });
}

/** Says how a workflow has changed along a route, if it has. */
export function changeAlong(route: Route, graph: Graph, trigger: INode): string | undefined {
	const nodes = new Map(graph.nodes.map((node) => [idOf(node), node]));
	const visited = Object.entries(route);
	const missing = visited.find(([id]) => !nodes.has(id));
	if (missing) return `${quote(missing[1].name)} is no longer in it`;
	if (!Object.hasOwn(route, idOf(trigger)))
		return `it was begun by another trigger than ${quote(trigger.name)}`;
	for (const [id, { outputs }] of visited) {
		const node = nodes.get(id)!;
		const isRewired = Object.entries(outputs).some(
			([output, wires]) => wiresOf(graph, node, Number(output)) !== wires,
		);
		if (isRewired) return `${quote(node.name)} leads to other nodes than it did`;
	}
	return undefined;
}

/** Gives the present name of a node that had that name on the route. Off the route, names are kept. */
export function presentNames(route: Route, graph: Graph): (old: string) => string | undefined {
	const nodes = new Map(graph.nodes.map((node) => [idOf(node), node.name]));
	const names = new Map(Object.entries(route).map(([id, { name }]) => [name, nodes.get(id)]));
	const taken = new Set(names.values());
	return (old) => names.get(old) ?? (graph.named(old) && !taken.has(old) ? old : undefined);
}
