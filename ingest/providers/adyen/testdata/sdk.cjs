// Writes sdk.json: deliveries signed by Adyen's own library.
//
//   npm install --prefix /tmp/sdk @adyen/api-library@32.3.0
//   NODE_PATH=/tmp/sdk/node_modules node sdk.cjs > sdk.json
const assert = require("node:assert");
const { hmacValidator } = require("@adyen/api-library");

const key = "00A1b2C3d4E5f60718293a4B5c6D7e8F90ffEEddCCbbAA998877665544332211";
const payment = {
  pspReference: "PAY1", merchantAccountCode: "Shop", merchantReference: "order-1", eventCode: "AUTHORISATION", success: "true",
  amount: { value: 1050, currency: "EUR" }, eventDate: "2026-06-01T14:00:00+02:00",
};
const items = {
  "a payment": {},
  "all eight values": { pspReference: "REF1", originalReference: "PAY1", eventCode: "REFUND" },
  "a refusal": { success: "false" },
  "colons and backslashes": { merchantReference: "a:b\\:c\\\\/" },
  "quotes, markup and accents": { merchantReference: '"ação" <₹&😀>' },
  "no reference": { merchantReference: undefined },
  "a null reference": { originalReference: null },
  "nothing to pay": { amount: { value: 0, currency: "JPY" } },
  "the value as a string": { amount: { value: "1050", currency: "EUR" } },
};

const validator = new hmacValidator();
const vectors = Object.entries(items).map(([name, fields]) => {
  const item = { ...payment, ...fields };
  const signature = validator.calculateHmac(item, key);
  item.additionalData = { hmacSignature: signature };
  assert(validator.validateHMAC(item, key));
  return { name, key, signature, body: JSON.stringify({ live: "true", notificationItems: [{ NotificationRequestItem: item }] }) };
});
console.log(JSON.stringify(vectors, null, 1));
