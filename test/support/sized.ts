/** Picks a scenario's size: small enough for every commit, or whole under `npm run test:full`. */
export const sized = <T>(small: T, whole: T): T => (process.env.FULL_SIZE ? whole : small);
