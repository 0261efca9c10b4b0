// A whole shop: it ships each order once, and holds one whose money has gone back.
//
//   npm install && PAYSTATE_SECRET=whsec_... npm start
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import sqlite from "node-sqlite3-wasm";
import { Webhook } from "standardwebhooks";

/** @typedef {{type: string, source: string, data: {id: string, version: number}}} Fact */

const { PAYSTATE_SECRET = "", ORDERS = "@live", DATABASE = "shop.db", PORT = "3000" } = process.env;
const webhook = new Webhook(PAYSTATE_SECRET);
const db = new sqlite.Database(DATABASE);
db.exec(`CREATE TABLE IF NOT EXISTS shipments (ref TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS holds (ref TEXT PRIMARY KEY, held INTEGER, version INTEGER)`);

/** @param {Fact} fact */
function handle({ type, source, data: order }) {
  if (source !== ORDERS) return; // test money ships nothing
  switch (type) {
    case "order.fulfill":
      if (db.run("INSERT INTO shipments VALUES (?) ON CONFLICT DO NOTHING", [order.id]).changes) {
        console.log("ship", JSON.stringify(order.id));
      }
      break;
    case "order.revoked":
    case "order.paid": // retries overtake each other, so the greater version wins
      db.run("INSERT INTO holds VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET held = ?2, version = ?3 WHERE version < ?3",
        [order.id, type === "order.revoked", order.version]);
  }
}

createServer(async (request, response) => {
  try {
    const headers = /** @type {Record<string, string>} */ (request.headers);
    handle(/** @type {Fact} */ (webhook.verify(await text(request), headers)));
  } catch (error) {
    console.error(String(error));
    response.statusCode = 500; // paystate tries again
  }
  response.end();
}).listen(Number(PORT), "127.0.0.1");
