import { createCipheriv, createDecipheriv, hash, randomBytes, timingSafeEqual } from 'node:crypto';

const [IV_BYTES, TAG_BYTES] = [12, 16];

const sha256 = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Compares in constant time, whatever the lengths. */
export function isSameSecret(one: string, other: string): boolean {
	return timingSafeEqual(sha256(one), sha256(other));
}

export function encrypt(text: string, secret: string): string {
	const iv = randomBytes(IV_BYTES);
	const cipher = createCipheriv('aes-256-gcm', sha256(secret), iv);
	const content = Buffer.concat([cipher.update(text), cipher.final()]);
	return Buffer.concat([iv, cipher.getAuthTag(), content]).toString('base64');
}

/** Gives nothing for text that was encrypted with another secret. */
export function decrypt(encrypted: string, secret: string): string | undefined {
	const bytes = Buffer.from(encrypted, 'base64');
	const decipher = createDecipheriv('aes-256-gcm', sha256(secret), bytes.subarray(0, IV_BYTES));
	decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
	const content = decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES));
	try {
		return Buffer.concat([content, decipher.final()]).toString();
	} catch {
		return undefined;
	}
}
