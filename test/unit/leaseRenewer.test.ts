import { LeaseRenewer } from '../../core/leaseRenewer';
import { until } from '../support/until';

it('waits for a renewal that was sent before it stopped, and sends no other', async () => {
	const events: string[] = [];
	let answer!: () => void;
	const renewer = new LeaseRenewer((message) => events.push(message));
	renewer.keepAlive('claims', 4, async () => {
		events.push('sent');
		await new Promise<void>((resolve) => (answer = resolve));
		events.push('renewed');
		return undefined;
	});
	await until('a renewal', () => events.length > 0);

	renewer.stop();
	setImmediate(answer);
	await renewer.idle();
	expect(events).toEqual(['sent', 'renewed']);
});
