export const CONNECT_LIMIT_MS = 5000;
export const CALL_LIMIT_MS = 10_000;

export interface Endpoint {
	host: string;
	port: number;
	user: string;
	password: string;
	/** Absent for a plain connection. */
	tls?: { ca?: string; rejectUnauthorized: boolean };
}

export interface Warning {
	message: string;
	/** Whether keys can be lost while the server runs normally, not only when it fails. */
	severe: boolean;
}

/** One operation's arguments. */
export interface ScopedRequest {
	scope: string;
	request: object;
}

/** An open connection to a store whose schema is ready. It throws only `StoreFault`. */
export interface Driver {
	/** Server settings under which keys can be lost. */
	readonly warnings: Warning[];
	/** Set by a fault that only opening the driver again can fix. */
	readonly isBroken: boolean;
	/** Runs the operation of that name from `sql/` or `lua/` for each request, in one round trip. */
	run(name: string, requests: ScopedRequest[]): Promise<unknown[]>;
	close(): Promise<void>;
}
