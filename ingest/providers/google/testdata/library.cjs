// Writes library.json: Google's own library judges push tokens that this package's tests have signed.
//
//   npm install --prefix /tmp/sdk google-auth-library@10.9.1
//   go test .. -run TestGooglesLibrary -tokens /tmp/tokens.json
//   NODE_PATH=/tmp/sdk/node_modules node library.cjs /tmp/tokens.json > library.json
const { createPublicKey } = require("node:crypto");
const { mock } = require("node:test");
const { OAuth2Client } = require("google-auth-library");

const { keys, at, tokens } = require(process.argv[2]);
const certificates = Object.fromEntries(keys.keys.map((key) => [key.kid, createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "pem" })]));
mock.timers.enable({ apis: ["Date"], now: Date.parse(at) });

// The library leaves the sender's address to its caller, as Pub/Sub's guide says.
async function judge({ name, token }) {
  const issuers = ["accounts.google.com", "https://accounts.google.com"];
  const claims = await new OAuth2Client().verifySignedJwtWithCertsAsync(token, certificates, "https://pay.shop.example", issuers)
    .then((ticket) => ticket.getPayload(), () => ({}));
  return { name, token, accepted: claims.email === "push@shop.example" && claims.email_verified === true };
}

(async () => console.log(JSON.stringify({ keys, at, tokens: await Promise.all(tokens.map(judge)) }, null, 1)))();
