/** `randomUUID` would need HTTPS. */
export const newId = (): string => crypto.getRandomValues(new BigUint64Array(2)).join("-");
