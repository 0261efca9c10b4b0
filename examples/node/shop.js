// A small product that sells a mug, wallet credit and a plan through Stripe Checkout. docs/take-a-payment.md runs it.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import * as paystate from "./paystate.js";

const { STRIPE_URL = "https://api.stripe.com", STRIPE_API_KEY, PRO_PRICE = "price_pro", PORT = "3000" } = process.env;
const { SHOP_URL = `http://127.0.0.1:${PORT}` } = process.env;
const prices = new Map([["mug", "20.00"], ["wallet", "50.00"]]);
const maxBody = 1 << 20;

/** paystate's amounts are exact decimals, so they are added up as whole cents. @param {string} amount */
function cents(amount) {
  const [whole, fraction = ""] = amount.split(".");
  return BigInt(whole + fraction.padEnd(2, "0"));
}

/** Starts a Checkout session, and gives the address of its page. @param {Record<string, string>} fields */
async function checkout(fields) {
  const body = new URLSearchParams({ success_url: `${SHOP_URL}/thanks?session={CHECKOUT_SESSION_ID}`, "line_items[0][quantity]": "1", ...fields });
  const response = await fetch(`${STRIPE_URL}/v1/checkout/sessions`, { method: "POST", headers: { authorization: `Bearer ${STRIPE_API_KEY}` }, body });
  if (!response.ok) throw new Error(`Stripe answered ${response.status}: ${await response.text()}`);
  return String((await response.json()).url);
}

/** @param {string} user @param {string} sku @param {string} price */
async function buy(user, sku, price) {
  const order = randomUUID();
  await paystate.setPrice(order, price);
  return checkout({
    mode: "payment", "metadata[order_id]": order, "metadata[user_id]": user, "metadata[sku]": sku,
    "line_items[0][price_data][currency]": "usd", "line_items[0][price_data][unit_amount]": String(cents(price)),
    "line_items[0][price_data][product_data][name]": sku,
  });
}

/** @param {string} user */
const subscribe = (user) => checkout({ mode: "subscription", "subscription_data[metadata][user_id]": user, "line_items[0][price]": PRO_PRICE });

/** @param {string} user */
function home(user) {
  const wallet = paystate.paymentsFor(user, "wallet").reduce((sum, paid) => sum + cents(paid), 0n);
  return `<p>Mugs: ${paystate.paymentsFor(user, "mug").length}. Wallet: $${wallet / 100n}.${String(wallet % 100n).padStart(2, "0")}.</p>
    <form method="post"><button formaction="/buy?sku=mug">Buy a mug</button> <button formaction="/buy?sku=wallet">Add $50 to your wallet</button>
    <button formaction="/subscribe">Subscribe to Pro</button></form><p><a href="/pro">The Pro page</a></p>`;
}

/** @param {string} session */
async function thanks(session) {
  const { order, subscription } = await paystate.confirm(session);
  const paid = subscription ? subscription.access : order?.status === "paid";
  return `<p>${paid ? "Thank you, your payment has arrived." : "Your payment has not arrived yet."} <a href="/">Back to the shop</a></p>`;
}

/** @param {import("node:http").IncomingMessage} request */
async function bodyOf(request) {
  let body = "";
  for await (const part of request.setEncoding("utf8")) {
    if ((body += part).length > maxBody) throw new Error("the request is too large");
  }
  return body;
}

/**
 * @param {import("node:http").IncomingMessage} request @param {string} user
 * @returns {Promise<[number, string]>} the status, and the page or the address to go to
 */
async function answer(request, user) {
  const { pathname, searchParams } = new URL(request.url ?? "/", SHOP_URL);
  const sku = searchParams.get("sku") ?? "", price = prices.get(sku);
  switch (`${request.method} ${pathname}`) {
    case "GET /":
      return [200, home(user)];
    case "POST /buy":
      return price ? [303, await buy(user, sku, price)] : [404, "We do not sell that."];
    case "POST /subscribe":
      return [303, await subscribe(user)];
    case "GET /thanks":
      return [200, await thanks(searchParams.get("session") ?? "")];
    case "GET /pro":
      return (await paystate.plansOf(user)).includes("pro") ? [200, "Welcome to Pro."] : [403, "This page needs the Pro plan."];
    case "POST /paystate":
      await paystate.receive(await bodyOf(request), /** @type {Record<string, string>} */ (request.headers));
      return [200, ""];
    default:
      return [404, "There is no such page."];
  }
}

createServer(async (request, response) => {
  // A random cookie stands in for your own sign-in.
  const user = request.headers.cookie?.match(/(?:^|; )user=([\w-]+)/)?.[1] ?? randomUUID();
  const headers = { "content-type": "text/html; charset=utf-8", "set-cookie": `user=${user}; Path=/; HttpOnly; SameSite=Lax` };
  try {
    const [status, text] = await answer(request, user);
    response.writeHead(status, status === 303 ? { ...headers, location: text } : headers).end(status === 303 ? "" : text);
  } catch (error) {
    console.error(String(error));
    response.writeHead(500, headers).end("Something went wrong."); // paystate sends a fact again after this
  }
}).listen(Number(PORT), "127.0.0.1", () => console.log(`The shop is at ${SHOP_URL}`));
