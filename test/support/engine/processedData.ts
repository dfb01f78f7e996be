interface Row {
	workflowId: string;
	context: string;
	value: unknown;
}

/** Stands in for n8n's repository of that name, in memory. */
export class ProcessedDataRepository {
	rows: Row[] = [];
	/** The workflows for which every call fails. */
	readonly downFor = new Set<string>();

	async insert(row: Row) {
		await this.rowsOf(row.workflowId);
		this.rows.push(structuredClone(row));
	}

	async find({ where, take }: any) {
		const patterns = where.map(({ context }: any) => context.value.replaceAll('%', '.*'));
		const like = new RegExp(`^(${patterns.join('|')})$`);
		const keys = (await this.rowsOf(where[0].workflowId)).map(({ context }) => context);
		const found = keys.filter((key) => like.test(key)).sort();
		return found.slice(0, take).map((context) => ({ context }));
	}

	async findOneBy({ workflowId, context }: Row) {
		return (await this.rowsOf(workflowId)).find((row) => row.context === context) ?? null;
	}

	async delete(where: Row) {
		const found = await this.findOneBy(where);
		this.rows = this.rows.filter((row) => row !== found);
	}

	rowsOf(workflowId: string): Promise<Row[]> {
		if (this.downFor.has(workflowId)) return Promise.reject(new Error("n8n's database is down"));
		return Promise.resolve(this.rows.filter((row) => row.workflowId === workflowId));
	}
}
