// The node's operations. Their paths are relative, so they carry the page's secret.

/** A refusal of the page's secret, as after a restart of the node. */
export class Refused extends Error {}

const gone = "The node did not answer. Is it still running?";

/**
 * Yields an operation's results as they come.
 * @param {string} op
 * @param {object} args
 * @param {{input?: string, signal?: AbortSignal}} [options]
 * @returns {AsyncGenerator<any>}
 */
export async function* stream(op, args, { input = "", signal } = {}) {
  const response = await fetch(`v1/${op}`, { method: "POST", body: JSON.stringify(args) + input, signal }).catch(() => null);
  if (response?.status === 403) throw new Refused(await response.text());
  if (!response?.body) throw new Error(gone);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let ended = false;
  for (let piece; !(piece = await reader.read()).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter(Boolean).map(parse)) {
      if (line.outcome) ended = true;
      else yield line;
    }
  }
  if (!ended) throw new Error(gone);
}

/** @param {string} text */
function parse(text) {
  const line = JSON.parse(text);
  const error = line.error ?? line.outcome?.error;
  if (error) throw new Error(error);
  return line;
}

/**
 * Returns all of an operation's results.
 * @param {string} op
 * @param {object} args
 * @param {{input?: string, signal?: AbortSignal, progress?: (share: number) => void}} [options]
 * @returns {Promise<any[]>}
 */
export async function call(op, args, options = {}) {
  const results = [];
  for await (const line of stream(op, args, options)) {
    if (!line.progress) results.push(line);
    else if (line.progress.total) options.progress?.(line.progress.done / line.progress.total);
  }
  return results;
}

/**
 * Sends a file from the disk. Unlike fetch, XMLHttpRequest reports its progress.
 * @param {object} args
 * @param {File} file
 * @param {(share: number) => void} progress
 * @param {AbortSignal} signal
 */
export async function upload(args, file, progress, signal) {
  const request = new XMLHttpRequest();
  request.open("POST", "v1/send/file");
  request.upload.onprogress = (event) => progress(event.loaded / event.total);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(new Blob([JSON.stringify({ ...args, name: file.name }), file]));
  });
  if (signal.aborted) return;
  if (request.status === 403) throw new Refused(request.responseText);
  if (!request.responseText.split("\n").filter(Boolean).map(parse).at(-1)?.outcome) throw new Error(`Could not send ${file.name}.`);
}
