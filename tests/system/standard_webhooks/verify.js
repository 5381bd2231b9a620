// Reads {secret, messages: [{headers, body}]}, and prints for each message whether its signature holds.
const { Webhook, WebhookVerificationError } = require("standardwebhooks");

const { secret, messages } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(messages.map(({ headers, body }) => {
  try {
    new Webhook(secret).verify(body, headers);
    return true;
  } catch (error) {
    if (error instanceof WebhookVerificationError) return false;
    throw error;
  }
})));
