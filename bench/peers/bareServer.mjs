// The least that a webhook server can do: one write for each request, and then the answer. It verifies nothing.

import { Buffer } from 'node:buffer';
import { log } from 'node:console';
import { createServer } from 'node:http';
import { env } from 'node:process';

import { Redis } from 'ioredis';
import pg from 'pg';

const { store, credential } = JSON.parse(env.STORE);

async function writerOf() {
	if (store === 'redis') {
		const redis = new Redis(credential);
		return (body) => redis.rpush('requests', body);
	}
	const pool = new pg.Pool(credential);
	await pool.query('CREATE TABLE requests (id bigserial PRIMARY KEY, body text NOT NULL)');
	const text = 'INSERT INTO requests (body) VALUES ($1)';
	return (body) => pool.query({ name: 'insert', text, values: [body] });
}

const write = await writerOf();
const server = createServer((request, response) => {
	const chunks = [];
	request.on('data', (chunk) => chunks.push(chunk));
	request.on('end', () => write(Buffer.concat(chunks).toString()).then(() => response.end()));
});
server.listen(0, credential.host, () => log(`Listening on ${server.address().port}.`));
