// The parts of OpenAPI 3.1 that the server's description uses, and how to read them.

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {string} [format]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {Schema[]} [allOf]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {unknown[]} [enum]
 * @property {unknown} [const]
 * @property {unknown} [default]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {number} [maxLength]
 * @property {number} [maxItems]
 *
 * @typedef {{ schema?: Schema, example?: unknown,
 *   examples?: Record<string, { summary?: string, value: unknown }> }} Media
 * @typedef {Media & { name: string, in: string, description?: string, required?: boolean }} Parameter
 * @typedef {{ description?: string, content?: Record<string, Media> }} Body
 *
 * @typedef {object} Described
 * @property {string} operationId
 * @property {string} [summary]
 * @property {string} [description]
 * @property {string[]} [tags]
 * @property {Parameter[]} [parameters]
 * @property {Body} [requestBody]
 * @property {Record<string, Body>} responses
 * @property {Record<string, unknown>[]} [security]
 * @typedef {Described & { method: string, path: string }} Operation
 *
 * @typedef {object} Description
 * @property {{ description?: string }} info
 * @property {{ name: string, description?: string }[]} [tags]
 * @property {Record<string, Record<string, Described>>} paths
 * @property {{ schemas?: Record<string, Schema> }} [components]
 */

/** A schema may refer to itself, so its names are followed only this deep. */
const NAME_DEPTH = 5;

/** @type {Record<string, Schema>} */
let schemas = {};

/**
 * The operations by tag, in reading order.
 * @param {Description} description
 */
export function readGroups({ tags = [], paths, components }) {
  schemas = components?.schemas ?? {};
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, described]) => ({ ...described, method: method.toUpperCase(), path })));
  const tagOf = (/** @type {Operation} */ operation) => operation.tags?.[0] ?? "Other";
  const names = new Set([...tags.map(tag => tag.name), ...operations.map(tagOf)]);
  return Array.from(names, name => ({
    name,
    description: tags.find(tag => tag.name === name)?.description,
    operations: operations.filter(operation => tagOf(operation) === name),
  }));
}

/**
 * Follows a reference and joins `allOf`, one level deep.
 * @param {Schema} schema
 * @returns {Schema}
 */
export function resolve({ $ref, allOf = [], ...own }) {
  const named = $ref ? [schemas[$ref.split("/").at(-1) ?? ""] ?? {}] : [];
  return [...named, ...allOf].map(resolve).concat(own).reduce((joined, part) => ({
    ...joined,
    ...part,
    properties: { ...joined.properties, ...part.properties },
    required: [...(joined.required ?? []), ...(part.required ?? [])],
  }));
}

/**
 * @param {Media} media
 * @returns {{ title: string, value: unknown }[]}
 */
export function examplesOf({ example, examples = {} }) {
  const named = Object.entries(examples).map(([name, { summary, value }]) => ({ title: summary ?? name, value }));
  return example === undefined ? named : [{ title: "Example", value: example }];
}

/**
 * What a search should find a route by: what is said of it, and the names of all that it takes.
 * @param {Operation} operation
 */
export function wordsOf({ method, path, summary, description, parameters = [], requestBody }) {
  const bodies = Object.values(requestBody?.content ?? {}).flatMap(({ schema = {} }) => namesIn(schema, NAME_DEPTH));
  return [method, path, summary, description, ...parameters.map(it => it.name), ...bodies].join(" ");
}

/**
 * @param {Schema} schema
 * @param {number} depth
 * @returns {string[]}
 */
function namesIn(schema, depth) {
  if (depth === 0) return [];
  const { properties = {}, items = [], anyOf = [], oneOf = [] } = resolve(schema);
  const inner = [items, anyOf, oneOf, Object.values(properties)].flat();
  return [...Object.keys(properties), ...inner.flatMap(it => namesIn(it, depth - 1))];
}

/** @param {Operation} operation */
export const needsAuthorization = ({ security = [] }) =>
  security.length > 0 && security.every(schemes => "authorization" in schemes);

/** @param {Operation} operation */
export const isSocket = ({ responses }) => "101" in responses;
