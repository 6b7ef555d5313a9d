const RELAYED = [
  "RateLimit-Policy",
  "RateLimit",
  "X-RateLimit-Limit",
  "X-RateLimit-Remaining",
  "X-RateLimit-Reset",
  "Retry-After",
];

/**
 * Express middleware that asks `weir serve` whether a request may pass.
 *
 * @param {object} options
 * @param {string} options.rule The rule's name in Weir's policy.
 * @param {(req) => string | number} options.key Whom to charge, such as the signed-in user.
 * @param {string} [options.url] Where Weir's decision API listens.
 * @param {string} [options.token] Weir's --token.
 * @param {number} [options.timeout] Milliseconds to wait for an answer.
 * @param {boolean} [options.failOpen] Let requests pass, not get 503, while Weir does not answer.
 */
export function weir({ rule, key, url = "http://127.0.0.1:8080", token, timeout = 1000, failOpen = false }) {
  const endpoint = new URL("/v1/check", url);
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  let down = false;

  // Returns nothing if Weir does not answer, and logs that once an outage.
  async function ask(question) {
    try {
      const body = JSON.stringify(question);
      const response = await fetch(endpoint, { method: "POST", headers, body, signal: AbortSignal.timeout(timeout) });
      const text = await response.text();
      down = false;
      return { status: response.status, headers: response.headers, text };
    } catch (error) {
      if (!down) console.error(`Weir does not answer at ${endpoint.origin}: ${error.cause?.code ?? error.message}`);
      down = true;
    }
  }

  // Returns whether the request may pass. If not, it has been answered.
  async function admit(req, res) {
    const who = key(req);
    if (!["string", "number", "bigint"].includes(typeof who) || who === "") {
      throw new Error("weir: key() must return a string or a number; does authentication come first?");
    }
    const answer = await ask({ rule, key: String(who) });
    if (!answer) return failOpen || refuse(res.set("Retry-After", "1"), 503, "Service Unavailable");

    for (const name of RELAYED) {
      if (answer.headers.has(name)) res.set(name, answer.headers.get(name));
    }
    switch (answer.status) {
      case 200:
        return true;
      case 429:
        return refuse(res, 429, "Too Many Requests");
      case 503:
        return refuse(res, 503, "Service Unavailable");
      default:
        // A wrong rule or token must not quietly switch the limit off.
        throw new Error(`weir: the check got ${answer.status}: ${answer.text}`);
    }
  }

  return (req, res, next) => {
    admit(req, res).then((passed) => passed && next(), next);
  };
}

function refuse(res, status, title) {
  res.status(status).type("application/problem+json").json({ title, status });
  return false;
}
