// All that the shop has to do with paystate. No line here knows about refunds, disputes, trials or grace periods.
import sqlite from "node-sqlite3-wasm";
import { Webhook } from "standardwebhooks";

/** @typedef {{version: number, status: string, released?: boolean, amount_paid: string, customer_ref?: string, metadata?: {sku?: string}}} Order */

const { PAYSTATE_URL = "http://127.0.0.1:8081", PAYSTATE_SECRET = "", SHOP_TOKEN, ORDERS = "@live", DATABASE = "shop.db" } = process.env;
const webhook = new Webhook(PAYSTATE_SECRET);
const db = new sqlite.Database(DATABASE);
db.exec("CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, version, status, released, paid TEXT, user, sku, shipped DEFAULT 0)");

/** @param {string} method @param {string} path @param {object} [body] */
async function call(method, path, body) {
  const headers = { authorization: `Bearer ${SHOP_TOKEN}`, "content-type": "application/json" };
  const response = await fetch(`${PAYSTATE_URL}/v1/${path}`, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`paystate answered ${response.status}: ${await response.text()}`);
  return response.json();
}

/** Facts repeat and overtake each other, so the greatest version wins. @param {string} id @param {Order} order */
function save(id, order) {
  db.run(`INSERT INTO orders (id, version, status, released, paid, user, sku) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
    SET version = ?2, status = ?3, released = ?4, paid = ?5, user = ?6, sku = ?7 WHERE version < ?2`,
  [id, order.version, order.status, order.released ?? false, order.amount_paid, order.customer_ref ?? null, order.metadata?.sku ?? null]);
}

/** Takes a fact from paystate. It throws if the signature is wrong. @param {string} body @param {Record<string, string>} headers */
export async function receive(body, headers) {
  const { source, data } = /** @type {{source: string, data: Order & {kind: string, id: string}}} */ (webhook.verify(body, headers));
  if (source !== ORDERS || data.kind !== "order") return; // test money ships nothing
  save(data.id, data);
  // After an outage this fact may be hours old, with the refund still on its way here.
  if (data.released) save(data.id, await call("GET", `orders/${encodeURIComponent(data.id)}?source=${ORDERS}`));
  if (db.run("UPDATE orders SET shipped = 1 WHERE id = ? AND released AND status = 'paid' AND NOT shipped", [data.id]).changes) {
    console.log("ship", JSON.stringify(data.id));
  }
}

/** Says what an order costs, before the customer pays. @param {string} id @param {string} amount */
export const setPrice = (id, amount) => call("PUT", `orders/${id}/expectation?source=${ORDERS}`, { amount, currency: "USD" });

/** Says what became of a Checkout session. @param {string} id @returns {Promise<{order: ?Order, subscription: ?{access: boolean}}>} */
export const confirm = (id) => call("POST", "sources/stripe/confirm", { id });

/** @param {string} user @returns {Promise<string[]>} */
export const plansOf = async (user) => (await call("GET", `customers/${encodeURIComponent(user)}?source=${ORDERS}`)).plans ?? [];

/** Gives what a user has paid for each order of a product, less refunds. @param {string} user @param {string} sku */
export const paymentsFor = (user, sku) =>
  db.all("SELECT paid FROM orders WHERE user = ? AND sku = ? AND released AND status = 'paid'", [user, sku]).map((row) => String(row.paid));
