import type { Deployed, Site } from './site';
import { example } from './workflow';

export const LOGIN = { user: 'ops', password: 'only on loopback é' };

export const basic = (user = LOGIN.user, password = LOGIN.password) => ({
	authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
});

/** Publishes the dashboard of the example. */
export async function publishDashboard(
	site: Site,
	login: object = LOGIN,
	source = example('alerts-and-dashboard'),
): Promise<Deployed> {
	const node = source.nodes.find(({ name }) => name === 'Dashboard')!;
	const type = 'idempotencyDashboardLogin';
	node.credentials = {
		...site.credentials,
		[type]: await site.cluster.api.addCredential(type, login),
	};
	return await site.deploy({ ...source, nodes: [node], connections: {} });
}

/** The same, and returns its address. */
export const deployDashboard = async (...args: Parameters<typeof publishDashboard>) =>
	(await publishDashboard(...args)).url();
