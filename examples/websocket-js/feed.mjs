// Prints every agent's state as it changes. Needs Node.js 22 or later, and no packages.
const feed = new WebSocket(process.argv[2] ?? "ws://localhost:9527");
feed.onmessage = (message) => {
  const { type, instanceId, data } = JSON.parse(message.data);
  if (type === "init") for (const { id, state } of data.instances) console.log(id, state);
  if (type === "instance_discovered") console.log(instanceId, data.state);
  if (type === "state_change") console.log(instanceId, data.newState);
};
feed.onerror = () => {
  console.error(`No feed at ${feed.url}. Is amp running?`);
  process.exitCode = 1;
};
