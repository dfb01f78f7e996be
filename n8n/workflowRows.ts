import { decrypt, encrypt } from '../core/secrets';
import { requireFromN8n, serviceOf } from './host';

interface Row {
	workflowId: string;
	context: string;
	value: { encrypted: string };
}

interface Repository {
	insert(row: Row): Promise<unknown>;
	find(options: object): Promise<Array<Pick<Row, 'context'>>>;
	findOneBy(where: Omit<Row, 'value'>): Promise<Row | null>;
	delete(where: Omit<Row, 'value'>): Promise<unknown>;
}

/**
 * A workflow's rows in `processed_data`, the table of n8n's own database in which nodes keep data between
 * executions. n8n never prunes it, and deletes the rows with their workflow. They are encrypted under n8n's key.
 */
export class WorkflowRows {
	constructor(private readonly workflowId: string) {}

	/** A key may have 255 characters. */
	async add(key: string, text: string): Promise<void> {
		const value = { encrypted: encrypt(text, encryptionKey()) };
		await repository().insert({ workflowId: this.workflowId, context: key, value });
	}

	/** The first keys, in order, that match any of these patterns for SQL's LIKE. */
	async keys(patterns: string[], most: number): Promise<string[]> {
		const { Like } = requireFromN8n('@n8n/typeorm') as { Like: (pattern: string) => unknown };
		const rows = await repository().find({
			select: ['context'],
			where: patterns.map((pattern) => ({ workflowId: this.workflowId, context: Like(pattern) })),
			order: { context: 'ASC' },
			take: most,
		});
		return rows.map(({ context }) => context);
	}

	/** Gives nothing for a row that is gone, and no text for one that was encrypted under another key. */
	async read(key: string): Promise<{ text?: string } | undefined> {
		const row = await repository().findOneBy({ workflowId: this.workflowId, context: key });
		return row ? { text: decrypt(row.value.encrypted, encryptionKey()) } : undefined;
	}

	async remove(key: string): Promise<void> {
		await repository().delete({ workflowId: this.workflowId, context: key });
	}
}

function repository(): Repository {
	return serviceOf('@n8n/db', 'ProcessedDataRepository');
}

function encryptionKey(): string {
	return serviceOf<{ encryptionKey: string }>('n8n-core', 'InstanceSettings').encryptionKey;
}
