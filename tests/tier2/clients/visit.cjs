// One visit through a Node library: node visit.cjs segment|rudderstack HOST KEY VISIT_AS_JSON
const [library, host, key, visit] = process.argv.slice(2);
if (!host?.startsWith("http://127.0.0.1:")) throw new Error("the host must be on loopback");

function connect() {
  if (library === "segment") {
    const { Analytics } = require("@segment/analytics-node");
    const client = new Analytics({ writeKey: key, host });
    return { client, finish: () => client.closeAndFlush() };
  }
  const Analytics = require("@rudderstack/rudder-sdk-node");
  const client = new Analytics(key, { dataPlaneUrl: host, flushInterval: 100 });
  // Its flush does not wait for a request in flight, but Node does.
  return { client, finish: () => client.flush() };
}

const { client, finish } = connect();
for (const { type, timestamp, ...message } of JSON.parse(visit)) {
  client[type](timestamp ? { ...message, timestamp: new Date(timestamp) } : message);
}
finish();
