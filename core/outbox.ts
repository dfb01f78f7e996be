// The table into which applications put events, in the same transaction as their own changes.

export interface RowAddress {
	id: string;
	/** As the application typed it. */
	queue: string;
}

/** Times and lengths of time are in milliseconds, or the text "Infinity". */
export interface OutboxRow extends RowAddress {
	eventId?: string;
	/** JSON text. */
	payload?: string;
	group?: string;
	tenant?: string;
	version?: string;
	mode?: string;
	priority?: number;
	blockOnDead?: boolean;
	runAt?: number | string;
	delayMs?: number | string;
	quietMs?: number | string;
	keepMs?: number | string;
}
