// Writes library.json: Apple's own library judges tokens that this package's sign has made, and makes an API token.
//
//   npm install --prefix /tmp/sdk @apple/app-store-server-library@3.1.0
//   go test .. -run TestApplesLibrary -tokens /tmp/tokens.json
//   NODE_PATH=/tmp/sdk/node_modules node library.cjs /tmp/tokens.json > library.json
const { X509Certificate, generateKeyPairSync } = require("node:crypto");
const { AppStoreServerAPIClient, Environment, SignedDataVerifier } = require("@apple/app-store-server-library");

async function judge({ name, root, token }) {
  const verifier = new SignedDataVerifier([new X509Certificate(root).raw], false, Environment.PRODUCTION, "com.shop.app", 1234);
  try {
    const { data } = await verifier.verifyAndDecodeNotification(token);
    await verifier.verifyAndDecodeTransaction(data.signedTransactionInfo);
    await verifier.verifyAndDecodeRenewalInfo(data.signedRenewalInfo);
    return { name, root, token, accepted: true };
  } catch {
    return { name, root, token, accepted: false };
  }
}

function apiToken() {
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
  const token = new AppStoreServerAPIClient(key, "KEY", "ISSUER", "com.shop.app", Environment.PRODUCTION).createBearerToken();
  const [header, claims] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  return { header, claims };
}

(async () => console.log(JSON.stringify({ api_token: apiToken(), tokens: await Promise.all(require(process.argv[2]).map(judge)) }, null, 1)))();
