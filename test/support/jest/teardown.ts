export default async () => await (globalThis as any).cleanUp();
