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

/** An open connection to a store whose schema is ready. It throws only `StoreFault`. */
export interface Driver {
	/** Server settings under which keys can be lost. */
	readonly warnings: Warning[];
	/** Runs the step of that name from `sql/` or `lua/`, within one scope. JSON in, JSON out. */
	run(step: string, scope: string, request: object): Promise<unknown>;
	close(): Promise<void>;
}
