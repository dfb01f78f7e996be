import type { Endpoint } from '../driver';

export type Address = Pick<Endpoint, 'host' | 'port'>;

/** With Sentinel or Cluster, the endpoint and `others` are those to ask first. */
export type Topology =
	| { kind: 'single' }
	| { kind: 'cluster'; others: Address[] }
	| { kind: 'sentinel'; others: Address[]; name: string; user: string; password: string };

export interface RedisSettings extends Endpoint {
	database: number;
	prefix: string;
	topology: Topology;
}
