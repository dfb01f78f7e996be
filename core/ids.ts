import { hash, randomUUID } from 'node:crypto';

/** 128 bits of SHA-256, in hex. Stores are addressed by digests, never by users' text. */
export function digestOf(...parts: string[]): string {
	// As JSON, so that parts cannot run together and lone surrogates stay distinct.
	return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

export function randomToken(): string {
	return randomUUID().replaceAll('-', '');
}

/** A name as it is compared: without letter case, surrounding spaces or Unicode variants. */
export function foldName(name: string): string {
	return name.trim().toLowerCase().normalize('NFC');
}
