import { quote, StoreFault } from '../../core/problem';
import { needsPassword, networkFault, serverName, wordsOf } from '../faults';
import type { RedisSettings } from './settings';

const TRANSIENT = ['LOADING', 'BUSY', 'MASTERDOWN', 'TRYAGAIN', 'CLUSTERDOWN'];

export function redisFault(error: Error, settings: RedisSettings): StoreFault {
	if (error instanceof StoreFault) return error;
	const server = serverName('Redis', settings);
	// ioredis gives this no code.
	if (error.message.startsWith('Too many Cluster redirections')) {
		return new StoreFault(
			`The cluster of ${server} is moving keys or failing over (${wordsOf(error, settings)})`,
			'Run the workflow again once the cluster has settled.',
			true,
		);
	}
	if (error.name !== 'ReplyError') return networkFault(error, server, settings);

	const words = wordsOf(error, settings);
	// The first word of an error reply is its code.
	const [code] = error.message.split(' ');
	const rights = `It needs the keys ${settings.prefix}:* and the commands of @read, @write, @scripting and @connection, and TIME.`;
	switch (code) {
		case 'WRONGPASS':
			return new StoreFault(
				`${server} rejected the user name or password`,
				'Check "User" and "Password" in the credential.',
			);
		case 'NOAUTH':
			return needsPassword(server);
		case 'NOPERM':
			return new StoreFault(`The user lacks rights in ${server}: ${words}`, rights);
		case 'MOVED':
			return partOfCluster(server);
		case 'OOM':
			return new StoreFault(
				`${server} is out of memory`,
				'Raise its maxmemory, or remember keys for a shorter time.',
			);
		case 'READONLY':
			return new StoreFault(
				`${server} is a read-only replica`,
				'Point the credential at the primary server.',
				true,
			);
		default:
			return new StoreFault(
				`${server} reported: ${words}`,
				`Check "Database" and "Topology" in the credential, the server's health, and the user's rights. ${rights}`,
				TRANSIENT.includes(code),
			);
	}
}

/** Whether the connection is gone, or leads to a server that is no longer the one to ask. */
export function breaksConnection({ name, message }: Error): boolean {
	return name !== 'ReplyError' || /^(READONLY|MASTERDOWN|CLUSTERDOWN|MOVED|NOAUTH) /.test(message);
}

export function partOfCluster(server: string): StoreFault {
	return new StoreFault(
		`${server} is part of a cluster`,
		'Set "Topology" in the credential to Cluster.',
	);
}

export function noPrimary(error: Error, { topology }: RedisSettings): StoreFault {
	const { name = '', password = '' } = topology.kind === 'sentinel' ? topology : {};
	return new StoreFault(
		`No Sentinel gave the address of the primary ${quote(name)} (${wordsOf(error, { password })})`,
		'Check "Host", "Port", "Primary Name" and "Sentinel Password" in the credential.',
		true,
	);
}
