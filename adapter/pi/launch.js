// An extension that amp run gives pi, which has no other way to change an
// endpoint for one process. It changes the address only as a request leaves,
// because pi tells a provider's features by the one in its settings.
const detours = DETOURS;

export default function () {
  const send = globalThis.fetch;
  globalThis.fetch = (resource, options) => {
    const url = resource instanceof Request ? resource.url : String(resource);
    const found = detours.find(([endpoint]) => url.startsWith(endpoint + "/"));
    if (!found) return send(resource, options);
    const moved = found[1] + url.slice(found[0].length);
    return send(resource instanceof Request ? new Request(moved, resource) : moved, options);
  };
}
