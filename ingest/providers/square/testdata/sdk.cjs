// Writes sdk.json: what Square's own library accepts as signed, the requests that it makes, and the values that it knows.
//
//   npm install --prefix /tmp/sdk square@46.0.0
//   NODE_PATH=/tmp/sdk/node_modules node sdk.cjs > sdk.json
const assert = require("node:assert");
const { createHmac } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { Square, SquareClient, WebhooksHelper } = require("square");

async function signatures() {
  const cases = [
    ["a key that looks like base64", "c2VjcmV0LWtleQ_-", "https://pay.shop.example/webhooks/square", '{"event_id":"e1"}'],
    ["a port, a query and a last slash", "key", "https://pay.shop.example:8443/hooks/?a=b%20c", '{"event_id":"e1"}'],
    ["white space, markup and accents", "clé", "https://pay.shop.example/h", '{\r\n\t"note": "<ação & 😀>"\r\n}\n'],
  ];
  return Promise.all(cases.map(async ([name, key, url, body]) => {
    const signature = createHmac("sha256", key).update(url + body).digest("base64");
    const verify = (notificationUrl) =>
      WebhooksHelper.verifySignature({ requestBody: body, signatureHeader: signature, signatureKey: key, notificationUrl });
    assert(await verify(url));
    assert(!await verify(url + "/"));
    return { name, key, url, body, signature };
  }));
}

// Each request is made with every parameter that concerns us. The library drops one that it does not know.
async function requests() {
  const seen = {};
  const client = new SquareClient({
    token: "token",
    fetch: async (address, { method }) => {
      const url = new URL(address);
      seen[`${method} ${url.pathname.replace("ID", "{id}")}`] = [...url.searchParams.keys()].sort();
      return new Response("{}", { headers: { "Content-Type": "application/json" } });
    },
  });
  const all = { beginTime: "t", updatedAtBeginTime: "t", sortField: "UPDATED_AT", cursor: "c", locationId: "l" };
  await client.locations.list();
  await client.payments.get({ paymentId: "ID" });
  await client.payments.list(all);
  await client.refunds.get({ refundId: "ID" });
  await client.refunds.list(all);
  await client.disputes.list(all);
  await client.orders.get({ orderId: "ID" });
  await client.payouts.get({ payoutId: "ID" });
  await client.payouts.list(all);
  await client.payouts.listEntries({ payoutId: "ID", ...all });
  await client.subscriptions.get({ subscriptionId: "ID" });
  await client.subscriptions.search({});
  return seen;
}

// The library has no list of event names. Each event's type names its own in a comment.
function events() {
  const folder = path.join(path.dirname(require.resolve("square")), "api", "types");
  const texts = fs.readdirSync(folder).filter((name) => name.endsWith("Event.d.ts")).map((name) => fs.readFileSync(path.join(folder, name), "utf8"));
  return [...new Set(texts.flatMap((text) => text.match(/type of (?:this )?event[^`]*`"?([a-z_]+\.[a-z_.]+)/)?.[1] ?? []))].sort();
}

(async () => console.log(JSON.stringify({
  signatures: await signatures(),
  requests: await requests(),
  events: events(),
  dispute_states: Object.values(Square.DisputeState),
  payout_statuses: Object.values(Square.PayoutStatus),
  subscription_statuses: Object.values(Square.SubscriptionStatus),
}, null, 1)))();
